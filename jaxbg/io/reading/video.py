"""Video files, decoded by PyAV: upright, at full depth, with their own timestamps."""

import itertools
import logging
import os
from collections.abc import Iterator
from functools import partial
from typing import Any

import av
from av.container import InputContainer

from jaxbg._base.errors import JaxbgError
from jaxbg.io.images import MAX_PIXELS, check_size
from jaxbg.io.reading.dates import video_date
from jaxbg.io.reading.decoding import Decoder
from jaxbg.io.reading.demuxing import Demuxer, Hole, Placed
from jaxbg.io.reading.packets import Tape
from jaxbg.io.reading.rendering import Renderer
from jaxbg.io.reading.source import DEFAULT_FPS, OnDamage, Pictures, Source

_log = logging.getLogger(__name__)


def reason(error: av.FFmpegError) -> str:
    """The cause alone: the whole message would hold the address."""
    return "timed out" if isinstance(error, av.ExitError) else str(error.strerror)


def open_video(address: str, name: str, **how: Any) -> InputContainer:
    """Open a file or stream. Errors give `name`, since `address` may hold a password."""
    try:
        container = av.open(address, "r", **how)
    except av.FFmpegError as error:
        raise JaxbgError(f"{name}: cannot be read as video ({reason(error)})") from None
    try:
        if not container.streams.video or container.streams.video[0].codec_context is None:
            raise JaxbgError(f"{name}: holds no video that can be decoded")
        decoder = container.streams.video[0].codec_context
        check_size(name, (decoder.width, decoder.height))
    except JaxbgError:
        container.close()
        raise
    decoder.options = {"max_pixels": str(2 * MAX_PIXELS)}  # for a size that changes part-way
    return container


def frame_rate(container: InputContainer) -> float:
    stream = container.streams.video[0]
    return float(stream.guessed_rate or stream.average_rate or DEFAULT_FPS)


class VideoFile(Source):
    """`fps` is the rate of a raw stream, which has no timestamps. Other files ignore it."""

    def __init__(self, name: str, container: InputContainer, fps: float | None = None) -> None:
        self._container = container
        self._stream = container.streams.video[0]
        self._stream.codec_context.thread_type = "AUTO"
        # On quiet footage, decoding is most of the work. Each thread holds frames of its own.
        self._stream.codec_context.thread_count = min(os.cpu_count() or 1, 8)
        self._time_base = float(self._stream.time_base or 0)
        self._origin = self._stream.start_time or 0
        kind, flags = container.format.name, av.format.Flags(container.format.flags)
        self._is_raw = av.format.Flags.no_timestamps in flags or kind.endswith("_pipe")
        self._is_broadcast = av.format.Flags.ts_discont in flags
        self._given_fps = fps if self._is_raw else None
        rate = self._given_fps or frame_rate(container)
        super().__init__(name, rate, self._stream.frames or None)
        self.began = video_date(container.metadata, name)
        cover_art = av.stream.Disposition.attached_pic
        if others := sum(cover_art not in each.disposition for each in container.streams.video[1:]):
            _log.warning("%s: only the first of its %d video streams is read", name, others + 1)

    def pictures(self, start: float, on_damage: OnDamage) -> Pictures:
        renderer = Renderer(self.name)
        with self._container:
            tape = Tape(self._container, self.zero)
            demuxer = Demuxer(self._container, self.fps, tape)
            # The next frame's number, and the time of the one before it.
            number, time, packets = self._skip_to(start, iter(demuxer))
            holes: set[Hole] = set()
            is_steady = True
            for item in Decoder(self._stream, tape).frames(packets):
                if isinstance(item, Hole):
                    holes.add(item)
                    continue
                frame, packet = item.frame, item.packet
                if packet and not self._has_true_stamps:
                    packet.stamp = None
                own = None if not packet or packet.stamp is None else self._seconds(packet.stamp)
                # The file's clock may stand or run backwards.
                steps = (own - time) * self.fps if own is not None and own > time else None
                lost = 0
                if item.may_skip and (holes or steps is None or steps > 1.5):
                    holes.add(Hole.COUNTED)
                    continue
                if holes:
                    lost, is_exact = self._count_lost(holes, item.place - number, steps, is_steady)
                    if Hole.UNCOUNTED in holes and time < 0 and not lost:  # The clock starts late.
                        is_exact = False
                    on_damage(self._error("damaged", number, time, _span(number, lost, is_exact)))
                    holes.clear()
                elif steps is not None:
                    is_steady &= abs(steps - 1) < 0.5
                number += lost
                time = own if own is not None and steps else time + (lost + 1) / self.fps
                tape.show(packet, time)
                yield renderer.picture(frame, number, time, partial(tape.take, packet))
                number += 1
            if holes or demuxer.is_cut_short or number == 0:
                what = "damaged" if holes else "cut short"
                on_damage(self._error(what, number, time, f"frames from {number} on are lost"))

    def _error(self, what: str, number: int, previous: float, loss: str) -> JaxbgError:
        time = previous + 1 / self.fps
        return JaxbgError(f"{self.name}: {what} at frame {number} ({time:.2f} s); {loss}")

    def _count_lost(
        self, holes: set[Hole], counted: int, steps: float | None, is_steady: bool
    ) -> tuple[int, bool]:
        """How many frames are lost, by the packets or else the clock, and whether that is sure."""
        is_counted = Hole.UNCOUNTED not in holes
        if self._container.format.name == "avi" or self._is_raw:  # Their clocks count packets.
            return max(counted, 0), is_counted and not self._is_raw
        # A broadcast stream may store a frame as two packets.
        if steps is None or (is_counted and not (self._is_broadcast and is_steady)):
            return max(counted, 0), is_counted and not self._is_broadcast
        return max(round(steps) - 1, 0), is_steady and abs(steps - round(steps)) < 0.25

    def _seconds(self, timestamp: int) -> float:
        return (timestamp - self._origin) * self._time_base

    @property
    def _has_true_stamps(self) -> bool:
        # AVI stores no presentation times, and with B-frames the guessed ones are wrong.
        is_guessed = (
            self._container.format.name == "avi" and self._stream.codec_context.has_b_frames
        )
        return not (is_guessed or self._given_fps)

    def _skip_to(
        self, start: float, packets: Iterator[Placed | Hole]
    ) -> tuple[int, float, Iterator[Placed | Hole]]:
        """Count the frames before the last key frame ahead of `start`, without decoding them.

        Gives their number, the time of the last of them, and the packets that are left.
        """
        skipped, key_time, latest = 0, 0.0, -1 / self.fps
        if start <= 0 or self._container.format.name == "avi" or self._given_fps:
            return skipped, latest, packets
        before_key = skipped, latest
        held: list[Placed] = []
        rest: list[Placed | Hole] = []
        for item in packets:
            if isinstance(item, Hole) and len(held) == 1:  # It may hide frames ahead of the key.
                return *before_key, itertools.chain([item], packets)
            if isinstance(item, Hole) or item.data.pts is None:
                rest = [item]
                break
            time = self._seconds(item.data.pts)
            if time > start:
                rest = [item]
                break
            if item.data.is_keyframe:
                skipped += sum(not earlier.data.is_discard for earlier in held)
                held, key_time, before_key = [item], time, (skipped, latest)
            elif time < key_time:  # shown before the key frame that it follows
                skipped += not item.data.is_discard
            else:
                held.append(item)
            latest = max(latest, time)
        return skipped, max(key_time, 0) - 1 / self.fps, itertools.chain(held, rest, packets)


def _span(first: int, count: int, is_exact: bool) -> str:
    if not is_exact:
        return f"frames from {first} on are lost or may be misnumbered"
    return f"frames {first} to {first + count - 1} are lost" if count else "no frame is lost"
