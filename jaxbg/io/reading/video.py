"""Video files, decoded by PyAV: upright, at full depth, with their own timestamps."""

import itertools
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from jaxbg._base.errors import JaxbgError
from jaxbg.io.images import MAX_PIXELS, Size, check_size, resize
from jaxbg.io.reading.dates import video_date
from jaxbg.io.reading.packets import Packets, Tape, VideoPacket, quarter_turns
from jaxbg.io.reading.source import DEFAULT_FPS, OnDamage, Picture, Pictures, Source


def reason(error: av.FFmpegError) -> str:
    """The cause alone: the whole message would hold the address."""
    return "timed out" if isinstance(error, av.ExitError) else str(error.strerror)


def open_video(address: str, name: str, **how: Any) -> InputContainer:
    """Open a file or stream. Errors give `name`, since `address` may hold a password."""
    try:
        container = av.open(address, "r", metadata_errors="replace", **how)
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


class Renderer:
    """Turns decoded frames into pictures, reusing one scaler for each thread and size."""

    def __init__(self) -> None:
        self._scalers: dict[tuple[int, Size], VideoReformatter] = defaultdict(VideoReformatter)

    def picture(
        self,
        frame: av.VideoFrame,
        number: int,
        time: float,
        take_packets: Callable[[], Packets] | None = None,
    ) -> Picture:
        is_on_its_side = quarter_turns(frame) % 2
        size = (frame.height, frame.width) if is_on_its_side else (frame.width, frame.height)
        return Picture(number, time, size, partial(self._render, frame), take_packets)

    def _render(self, frame: av.VideoFrame, size: Size) -> np.ndarray:
        layout, turns = frame.format, quarter_turns(frame)
        deep = layout.components[0].bits > 8
        if layout.name.startswith(("gray", "ya", "mono")):
            target = "gray16le" if deep else "gray"
        else:
            target = "rgb48le" if deep else "rgb24"
        # Scaling YUV while converting it is several times faster. Other layouts can be lossless,
        # so they are resized as picture files are, and give the same pixels.
        width, height = frame.width, frame.height
        if layout.name.startswith(("yuv", "nv")):
            width, height = size[::-1] if turns % 2 else size
        converted = self._scalers[threading.get_ident(), size].reformat(
            frame, width, height, target, interpolation="AREA", threads=1
        )
        return resize(np.ascontiguousarray(np.rot90(converted.to_ndarray(), turns)), size)


class VideoFile(Source):
    def __init__(self, name: str, container: InputContainer) -> None:
        self._container = container
        self._stream = container.streams.video[0]
        self._stream.thread_type = "AUTO"
        # Threads cost the decoder extra work, and the detector wants the other cores.
        self._stream.thread_count = min(max((os.cpu_count() or 1) // 2, 1), 8)
        self._time_base = float(self._stream.time_base or 0)
        self._origin = self._stream.start_time or 0
        self._demuxed_seconds = 0.0
        super().__init__(name, frame_rate(container), self._stream.frames or None)
        self.began = video_date(container.metadata, name)

    def pictures(self, start: float, on_damage: OnDamage) -> Pictures:
        renderer = Renderer()
        number, time, broken = 0, -1 / self.fps, False

        def damage(what: str) -> None:
            where = f"frame {number} ({time + 1 / self.fps:.2f} s)"
            on_damage(JaxbgError(f"{self.name}: {what} at {where}"))

        with self._container:
            tape = Tape(self._container, self.zero)
            packets, ends_mid_packet = self._packets(tape), self._ends_mid_packet()
            if ends_mid_packet:
                packets = (packet for packet, _ in itertools.pairwise(packets))
            number, packets = self._skip_to(start, packets)
            for frame in self._decode(packets, tape):
                if frame is None or frame.is_corrupt:
                    if not broken:
                        damage("damaged")
                    broken = True
                elif frame.key_frame:  # Frames before it were predicted from the damaged one.
                    broken = False
                packet = None if frame is None else tape.packet_of(frame)
                # AVI stores no presentation times, and with B-frames the guessed ones are wrong.
                if packet and self._container.format.name == "avi" and self._reorders:
                    packet.stamp = None
                time = self._time_after(time, packet)
                if frame is not None and not broken:
                    tape.show(packet, time)
                    yield renderer.picture(frame, number, time, partial(tape.take, packet))
                number += 1
            missing_frames = (self._promised_seconds() - self._demuxed_seconds) * self.fps
            if not broken and (ends_mid_packet or missing_frames > 1.5 or number == 0):
                damage("cut short")

    def _seconds(self, timestamp: int) -> float:
        return (timestamp - self._origin) * self._time_base

    def _time_after(self, previous: float, packet: VideoPacket | None) -> float:
        """The frame's own time, unless it has none or the file's clock stands or runs backwards."""
        if packet and packet.stamp is not None and self._seconds(packet.stamp) > previous:
            return self._seconds(packet.stamp)
        return previous + 1 / self.fps

    @property
    def _reorders(self) -> bool:
        return bool(self._stream.codec_context.has_b_frames)

    def _packets(self, tape: Tape) -> Iterator[av.Packet | None]:
        """The video's packets from its first key frame on; None if the file cannot be followed."""
        # Each waits for the next, so that the last frame takes the sound that is stored after it.
        held: list[av.Packet | None] = []
        try:
            for packet in self._container.demux():
                stamp = packet.dts if packet.pts is None else packet.pts
                if stamp is not None and packet.time_base:
                    end = float((stamp + (packet.duration or 0)) * packet.time_base)
                    self._demuxed_seconds = max(self._demuxed_seconds, end)
                if packet.stream.index != self._stream.index:
                    tape.add_other(packet)
                elif packet.size and (held or packet.is_keyframe):
                    yield from held
                    held = [packet]
        except av.FFmpegError:
            held.append(None)
        yield from held

    def _skip_to(
        self, start: float, packets: Iterator[av.Packet | None]
    ) -> tuple[int, Iterator[av.Packet | None]]:
        """Count the frames before the last key frame ahead of `start`, without decoding them."""
        if start <= 0 or self._container.format.name == "avi":
            return 0, packets
        skipped, key_time = 0, 0.0
        held: list[av.Packet] = []
        for packet in packets:
            if packet is None or packet.pts is None or self._seconds(packet.pts) > start:
                return skipped, itertools.chain(held, [packet], packets)
            if packet.is_keyframe:
                skipped += sum(not earlier.is_discard for earlier in held)
                held, key_time = [packet], self._seconds(packet.pts)
            elif self._seconds(packet.pts) < key_time:  # shown before the key frame that it follows
                skipped += not packet.is_discard
            else:
                held.append(packet)
        return skipped, iter(held)

    def _decode(
        self, packets: Iterator[av.Packet | None], tape: Tape
    ) -> Iterator[av.VideoFrame | None]:
        """Frames in order, with None for each that is lost."""
        decoder = self._stream.codec_context
        lost_the_rest = False
        for packet in packets:
            if packet is None:
                lost_the_rest = True
                break
            tape.add_video(packet)
            try:
                yield from decoder.decode(packet)
            except av.FFmpegError:
                yield None
        try:
            yield from decoder.decode(None)
        except av.FFmpegError:
            lost_the_rest = True
        if lost_the_rest:
            yield None

    def _ends_mid_packet(self) -> bool:
        """A transport stream states no length, but is made of packets of one of these sizes."""
        size = max(self._container.size or 0, 0)
        return self._container.format.name == "mpegts" and all(size % n for n in (188, 192, 204))

    def _promised_seconds(self) -> float:
        """The length in the header, for the formats whose header has one."""
        formats = self._container.format.name.split(",")
        if "avi" in formats:
            return self._stream.frames * self._time_base
        if "mov" in formats or "matroska" in formats:
            return (self._container.duration or 0) / av.time_base
        return 0.0
