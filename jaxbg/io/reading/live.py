"""Cameras: always the newest frames, and a new connection whenever one is lost."""

import logging
import sys
import threading
import time
from collections import deque
from datetime import datetime
from functools import partial

import av
from av.container import InputContainer

from jaxbg.io.reading.packets import Tape
from jaxbg.io.reading.source import OnDamage, Picture, Pictures, Source
from jaxbg.io.reading.urls import redact
from jaxbg.io.reading.video import Renderer, VideoFile, frame_rate, open_video, reason

BACKLOG_SECONDS = 0.2
"""How much video may wait for the reader before the oldest frame is dropped."""
TIMEOUT_SECONDS = 10.0
FIRST_RETRY_SECONDS = 0.5
LONGEST_RETRY_SECONDS = 30.0
# How far a camera's timestamps may stray from its frames' arrival, and still be believed.
# They get ahead when it starts by sending what it has stored.
_MOST_SECONDS_BEHIND, _MOST_SECONDS_AHEAD = 1.0, 5.0

_log = logging.getLogger(__name__)


def _connect(address: str) -> InputContainer:
    name = redact(address)
    if "://" in address:
        # TCP loses no packets; a short probe keeps the first frames from arriving late.
        options = {"rtsp_transport": "tcp", "analyzeduration": "500000"}
        scheme, _, rest = address.partition("://")
        url = f"{scheme.lower()}://{rest}"
        return open_video(url, name, container_options=options, timeout=TIMEOUT_SECONDS)
    device = address.removeprefix("webcam:")
    if sys.platform == "darwin":
        return open_video(device, name, format="avfoundation", options={"framerate": "30"})
    if sys.platform == "win32":
        return open_video(f"video={device}", name, format="dshow")
    return open_video(f"/dev/video{device}" if device.isdigit() else device, name, format="v4l2")


def open_url(address: str, stop: threading.Event) -> Source:
    """A camera, or an ordinary file if the address turns out to hold one of known length."""
    container = _connect(address)
    if container.duration:
        return VideoFile(redact(address), container)
    return Camera(address, container, stop)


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


class Camera(Source):
    """Frames are timed by their arrival, since many cameras send no true timestamps."""

    def __init__(self, address: str, container: InputContainer, stop: threading.Event) -> None:
        super().__init__(redact(address), frame_rate(container), live=True)
        self._address = address
        self._first_connection = container
        self._stop = stop
        self._closed = threading.Event()
        self._arrived = threading.Condition()
        self._waiting: deque[Picture] = deque(maxlen=max(2, round(BACKLOG_SECONDS * self.fps)))
        self._renderer = Renderer()
        self._pace = Pace()
        self._received = 0

    def pictures(self, start: float, on_damage: OnDamage) -> Pictures:
        self.began = self.began or datetime.now().astimezone()
        self._clock_zero = time.monotonic()
        receiver = threading.Thread(target=self._stay_connected, daemon=True)
        receiver.start()
        try:
            while not self._stop.is_set() and receiver.is_alive():
                with self._arrived:
                    if not self._arrived.wait_for(lambda: self._waiting, timeout=0.1):
                        continue
                    picture = self._waiting.popleft()
                yield picture
        finally:
            self._closed.set()
            receiver.join(timeout=1.0)  # A silent camera holds it until the connection times out.

    def _stay_connected(self) -> None:
        container: InputContainer | None = self._first_connection
        wait = FIRST_RETRY_SECONDS
        while True:
            received = self._received
            try:
                with container or _connect(self._address) as connection:
                    self._receive(connection)
                problem = f"{self.name}: the stream ended"
            except av.FFmpegError as error:
                problem = f"{self.name}: connection lost ({reason(error)})"
            except ValueError as error:
                problem = str(error)
            if self._closed.is_set():
                return
            if self._received > received:
                wait = FIRST_RETRY_SECONDS
            _log.warning("%s; trying again in %g s", problem, wait)
            if self._closed.wait(wait):
                return
            container, wait = None, min(2 * wait, LONGEST_RETRY_SECONDS)

    def _receive(self, container: InputContainer) -> None:
        stream, tape = container.streams.video[0], Tape(container, self.zero)
        time_base = float(stream.time_base or 0)
        for packet in container.demux():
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
                tape.show(own, self._pace.time_of(stamp, now))
                take = partial(tape.take, own)
                with self._arrived:
                    self.dropped += len(self._waiting) == self._waiting.maxlen
                    self._waiting.append(self._renderer.picture(frame, self._received, now, take))
                    self._arrived.notify()
                self._received += 1
