"""Cameras: always the newest frames, and a new connection whenever one is lost."""

import contextlib
import errno
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from datetime import datetime, timedelta
from functools import partial

import av
from av.container import InputContainer
from av.format import Flags

from jaxbg._base.errors import JaxbgError
from jaxbg._base.prefetch import prefetch
from jaxbg.io.reading import hls
from jaxbg.io.reading.connections import TIMEOUT_SECONDS, Connection, connect
from jaxbg.io.reading.demuxing import demux
from jaxbg.io.reading.packets import Tape
from jaxbg.io.reading.rendering import Renderer
from jaxbg.io.reading.source import OnDamage, Picture, Pictures, Source
from jaxbg.io.reading.urls import shown
from jaxbg.io.reading.video import VideoFile, frame_rate, reason

BACKLOG_SECONDS = 0.2
"""How much video may wait for the reader before the oldest frame is dropped."""
BACKLOG_BYTES = 128 * 2**20
"""How much memory the waiting frames may take. Two may always wait."""
FIRST_RETRY_SECONDS = 0.5
LONGEST_RETRY_SECONDS = 30.0
# How far a camera's timestamps may stray from its frames' arrival, and still be believed.
# They get ahead when it starts by sending what it has stored.
_MOST_SECONDS_BEHIND, _MOST_SECONDS_AHEAD = 1.0, 5.0
_POLL_SECONDS = 0.002

_log = logging.getLogger(__name__)


def open_url(
    address: str, stop: threading.Event, *, fps: float | None = None, verify_tls: bool = True
) -> Source:
    """A camera, or an ordinary file if the address turns out to hold one of known length.

    Args:
        address: a URL or a webcam.
        stop: ends the reading when set.
        fps: the frame rate, if the video has no timestamps.
        verify_tls: whether to refuse a server whose certificate is untrusted or another host's.
    """
    reconnect = partial(connect, address, stop, verify_tls)
    connection = reconnect()
    if connection.is_finite:
        return RemoteVideo(shown(address), connection, fps)
    return Camera(shown(address), connection, reconnect, stop, fps)


class RemoteVideo(VideoFile):
    def __init__(self, name: str, connection: Connection, fps: float | None) -> None:
        super().__init__(name, connection.container, fps=fps)
        self._hang_up = connection.hang_up

    def pictures(self, start: float, on_damage: OnDamage) -> Pictures:
        try:
            yield from super().pictures(start, on_damage)
        finally:
            self._hang_up()


class Pace:
    """When a camera's frames play in a clip: by their timestamps, which unlike their arrival are
    even and in step with the sound, but never far from their arrival."""

    def __init__(self) -> None:
        self._time = self._arrival = 0.0
        self._stamp: float | None = None

    def time_of(self, stamp: float | None, arrival: float) -> float:
        step = arrival - self._arrival
        stated = 0 if stamp is None or self._stamp is None else stamp - self._stamp
        if 0 < stated < step + _MOST_SECONDS_AHEAD:
            step = stated
        time = max(self._time + step, arrival - _MOST_SECONDS_BEHIND)
        self._time = min(time, arrival + _MOST_SECONDS_AHEAD)
        self._stamp, self._arrival = stamp, arrival
        return self._time


class Backlog:
    """The frames that wait for the reader. `fps` may be false, so age and bytes limit it too."""

    def __init__(self, fps: float) -> None:
        self._most_frames = round(BACKLOG_SECONDS * fps)
        self._changed = threading.Condition()
        self._waiting: deque[tuple[Picture, int]] = deque()
        self._bytes = 0

    def add(self, picture: Picture, size: int) -> int:
        """Add a frame of `size` bytes, and return how many older ones were dropped for it."""
        with self._changed:
            self._waiting.append((picture, size))
            self._bytes += size
            count = len(self._waiting)
            while len(self._waiting) > 2 and (
                len(self._waiting) > self._most_frames
                or self._bytes > BACKLOG_BYTES
                or self._waiting[0][0].time < picture.time - BACKLOG_SECONDS
            ):
                self._pop()
            self._changed.notify_all()
            return count - len(self._waiting)

    def has_room(self, timeout: float) -> bool:
        """Wait until a frame can be added without dropping another."""
        with self._changed:
            return self._changed.wait_for(lambda: len(self._waiting) < 2, timeout)

    def take(self, timeout: float) -> Picture | None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._waiting, timeout):
                return None
            self._changed.notify_all()
            return self._pop()

    def _pop(self) -> Picture:
        picture, size = self._waiting.popleft()
        self._bytes -= size
        return picture


class Camera(Source):
    """Frames are timed by their arrival, since many cameras send no true timestamps. HLS is the
    exception: it comes in bursts, so its frames keep their timestamps and wait for the reader."""

    def __init__(
        self,
        name: str,
        connection: Connection,
        reconnect: Callable[[], Connection],
        stop: threading.Event,
        fps: float | None = None,
    ) -> None:
        container = connection.container
        if not (fps and Flags.no_timestamps in Flags(container.format.flags)):
            fps = frame_rate(container)
        super().__init__(name, fps, live=True)
        self._first_connection: Connection | None = connection
        self._reconnect, self._stop = reconnect, stop
        self._seconds_behind = connection.playlist.seconds_behind if connection.playlist else 0
        self._closed = threading.Event()
        self._backlog = Backlog(fps)
        self._renderer = Renderer(name)
        self._pace, self._timeline = Pace(), hls.Timeline(fps)
        self._received = 0
        self._failure: JaxbgError | None = None

    def pictures(self, start: float, on_damage: OnDamage) -> Pictures:
        now = datetime.now().astimezone()
        self.began = self.began or now - timedelta(seconds=self._seconds_behind)
        self._clock_zero = time.monotonic()
        receiver = threading.Thread(target=self._stay_connected, daemon=True)
        receiver.start()
        try:
            while not self._stop.is_set() and receiver.is_alive():
                if picture := self._backlog.take(timeout=0.1):
                    yield picture
        finally:
            self._closed.set()
            receiver.join(timeout=1.0)  # A silent camera holds it until the connection times out.
        if self._failure:
            on_damage(self._failure)

    def _stay_connected(self) -> None:
        wait = FIRST_RETRY_SECONDS
        while True:
            received = self._received
            try:
                self._play_once()
                problem = f"{self.name}: the stream ended"
            except av.FFmpegError as error:
                problem = f"{self.name}: connection lost ({reason(error)})"
            except ValueError as error:
                problem = str(error)
            except Exception as error:
                # Its own message is left out, because that may hold the address and a password.
                kind = type(error).__name__
                self._failure = JaxbgError(f"{self.name}: reading stopped on an unexpected {kind}")
                self._failure.__cause__ = error
                return
            if self._closed.is_set():
                return
            if self._received > received:
                wait = FIRST_RETRY_SECONDS
            _log.warning("%s; trying again in %g s", problem, wait)
            if self._closed.wait(wait):
                return
            self._timeline.reconnect()
            wait = min(2 * wait, LONGEST_RETRY_SECONDS)

    def _play_once(self) -> None:
        container, is_finite, playlist, hang_up = self._first_connection or self._reconnect()
        self._first_connection = None
        with contextlib.ExitStack() as stack:
            stack.callback(hang_up)
            stack.enter_context(container)
            if is_finite:  # Such as a playlist that has been closed: it would be read for ever.
                raise JaxbgError(f"{self.name}: the stream has ended, and left a recording")
            packets = self._packets(container)
            if playlist:
                packets = prefetch(packets, hls.PACKETS_AHEAD)
            stack.callback(packets.close)
            self._receive(container, packets, is_segmented=playlist is not None)

    def _packets(self, container: InputContainer) -> Generator[av.Packet]:
        heard = time.monotonic()
        while not self._closed.is_set():
            try:
                for packet in demux(container):
                    yield packet
                    heard = time.monotonic()
                return
            except av.error.BlockingIOError:  # AVFoundation does not wait for its next frame.
                if time.monotonic() - heard > TIMEOUT_SECONDS:
                    raise av.error.TimeoutError(errno.ETIMEDOUT, "timed out") from None
                time.sleep(_POLL_SECONDS)

    def _receive(
        self, container: InputContainer, packets: Iterable[av.Packet], is_segmented: bool
    ) -> None:
        stream, tape = container.streams.video[0], Tape(container, self.zero)
        time_base = float(stream.time_base or 0)
        for packet in packets:
            if self._closed.is_set():
                return
            if packet.stream is not stream:
                tape.add_other(packet)
                continue
            if packet.size:
                tape.add_video(packet)
            try:
                frames = stream.decode(packet)
            except av.InvalidDataError:  # usual until the first key frame
                continue
            for frame in frames:
                now = time.monotonic() - self._clock_zero
                own = tape.packet_of(frame)
                stamp = own.stamp * time_base if own and own.stamp is not None else None
                if not is_segmented:
                    tape.show(own, self._pace.time_of(stamp, now))
                elif own and self._timeline.is_repeat(stamp, own.data):
                    continue
                else:
                    now, missed = self._timeline.place(stamp, now)
                    self.dropped += missed
                    self._received += missed
                    tape.show(own, now)
                    while not (self._backlog.has_room(timeout=0.1) or self._closed.is_set()):
                        pass
                picture = self._renderer.picture(
                    frame, self._received, now, partial(tape.take, own)
                )
                size = sum(plane.buffer_size for plane in frame.planes)
                self.dropped += self._backlog.add(picture, size)
                self._received += 1
