"""The packets that frames were decoded from, handed on so that clips can copy them."""

import contextlib
import io
import math
import struct
import threading
from collections import deque
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import av
from av.container import InputContainer, OutputContainer

# These limits matter only while frames are passed over: before `start`, or by a slow live reader.
_MOST_VIDEO_BYTES = 64 * 2**20
_MOST_PACKETS = 16384

LONGEST_DECODING_DELAY = 256
"""A packet that has given no frame after this many more will never give one."""


class Orientation(NamedTuple):
    """How to show a frame: flip it top to bottom if it is mirrored, then turn it anticlockwise."""

    is_mirrored: bool = False
    turns: int = 0


def orientation(frame: av.VideoFrame) -> Orientation:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    return Orientation(a * d < b * c, round(math.atan2(-b, a) / (math.pi / 2)) % 4)


class Coding:
    """How a stream is coded. Unlike the stream, it stays usable once its file is closed."""

    def __init__(self, stream: av.VideoStream | av.AudioStream) -> None:
        self._template = _no_output().add_stream_from_template(stream, opaque=True)
        self.context: Any = self._template.codec_context
        self.codec: str = self.context.codec.canonical_name
        self.tag = stream.codec_context.codec_tag

    def add_to(self, container: OutputContainer) -> Any:
        """Add a stream that takes these packets as they are."""
        return container.add_stream_from_template(self._template, opaque=True)

    def decoder(self) -> Any:
        with contextlib.closing(_no_output()) as holder:
            decoder = self.add_to(holder).codec_context
        decoder.codec_tag = self.tag
        return decoder


def _no_output() -> OutputContainer:
    """PyAV copies a stream's parameters only into a container."""
    return av.open(io.BytesIO(), "w", format="null")


class VideoCoding(Coding):
    """It is made from a decoded frame too, since a camera's header may say little."""

    def __init__(self, stream: av.VideoStream, frame: av.VideoFrame) -> None:
        super().__init__(stream)
        decoder = stream.codec_context
        stated = stream.sample_aspect_ratio or decoder.sample_aspect_ratio or Fraction(1)
        aspect = Fraction(stated.numerator, stated.denominator)
        self._size, self._aspect = (frame.width, frame.height), aspect
        self.layout = frame.format.name
        self.upright_aspect = 1 / aspect if orientation(frame).turns % 2 else aspect
        """A pixel's width over its height, once the frame is turned upright."""
        self.reordering = decoder.reorder_depth
        """How many frames may be stored ahead of one that is shown before them."""
        shape = self._size, orientation(frame), aspect
        self.parameters = self.codec, self.context.extradata, self.layout, self.reordering, shape
        """Streams in which these are equal can be laid end to end."""

    def add_to(self, container: OutputContainer) -> Any:
        stream = super().add_to(container)
        stream.codec_context.width, stream.codec_context.height = self._size
        stream.codec_context.sample_aspect_ratio = self._aspect  # It may be the container's alone.
        return stream


class SoundCoding(Coding):
    def __init__(self, stream: av.AudioStream) -> None:
        super().__init__(stream)
        self.rate: int = self.context.sample_rate
        self.channels: int = self.context.channels
        self.parameters = self.codec, self.context.extradata, self.rate, self.channels


@dataclass(eq=False, slots=True)
class VideoPacket:
    data: av.Packet
    number: int
    """Its place in decoding order."""
    stamp: int | None
    """Its timestamp in the stream."""
    time: float | None = None
    """When its frame plays, on the recording's clock. None until that has been decoded unharmed."""

    def is_shown_by(self, time: float) -> bool:
        return self.time is not None and self.time <= time


class SoundPacket(NamedTuple):
    data: av.Packet
    time: float
    """When it plays, on the recording's clock."""
    coding: SoundCoding


class Packets(NamedTuple):
    """What a frame adds to the packets that came with the frames before it."""

    own: VideoPacket | None
    """None if the frame cannot be made again from packets."""
    video: list[VideoPacket]
    sound: list[av.Packet]
    sound_shift: float
    """From the sound's timestamps to the recording's clock."""
    video_coding: VideoCoding
    sound_coding: SoundCoding | None
    lacks_sound_decoder: bool

    def timed_sound(self) -> list[SoundPacket]:
        return [
            SoundPacket(data, float(data.pts * data.time_base) + self.sound_shift, coding)
            for data in self.sound
            if data.pts is not None and (coding := self.sound_coding)
        ]


class Tape:
    """Holds a file's or a connection's packets from when they are read until a frame takes them.

    Args:
        container: the open input.
        zero: the recording's clock at the source's time 0.
    """

    def __init__(self, container: InputContainer, zero: float) -> None:
        self._stream, self._zero = container.streams.video[0], zero
        self._time_base = float(self._stream.time_base or 0)
        self._sound_shift = zero - (self._stream.start_time or 0) * self._time_base
        sounds = container.streams.audio
        usable = [
            s for s in sounds if (own := s.codec_context) and own.sample_rate and own.channels
        ]
        self._lacks_sound_decoder = bool(sounds) and not usable
        self._sound_stream = usable[0] if usable else None
        self._sound_coding = SoundCoding(usable[0]) if usable else None
        self._video_coding: VideoCoding | None = None
        self._lock = threading.Lock()  # A camera's packets are added by another thread.
        self._video: deque[VideoPacket] = deque()
        self._sound: deque[av.Packet] = deque(maxlen=_MOST_PACKETS)
        self._in_decoder: dict[int | None, VideoPacket] = {}
        self._count = self._bytes = 0
        self._can_repeat = True

    def add_other(self, data: av.Packet) -> None:
        """Keep a packet that is not video, if it is sound."""
        if data.stream is self._sound_stream and data.size:
            with self._lock:
                self._sound.append(data)

    def add_video(self, data: av.Packet) -> VideoPacket:
        """Keep a packet that is about to be decoded."""
        packet = VideoPacket(data, self._count, data.pts)
        # A decoder hands `pts` on to the frame, which so names its packet even in streams that
        # have no timestamps, or the same ones twice.
        data.pts = packet.number
        self._count += 1
        self._in_decoder[packet.number] = packet
        self._in_decoder.pop(packet.number - LONGEST_DECODING_DELAY, None)
        # A decoder that started at a later key frame would miss these.
        if data.has_sidedata("palette") or (packet.number and data.has_sidedata("new_extradata")):
            self._can_repeat = False
        with self._lock:
            self._video.append(packet)
            self._bytes += data.size
            while self._bytes > _MOST_VIDEO_BYTES or len(self._video) > _MOST_PACKETS:
                self._pop()
        return packet

    def packet_of(self, frame: av.VideoFrame) -> VideoPacket | None:
        """The packet that a frame was decoded from. Ask once for each frame."""
        self._video_coding = self._video_coding or VideoCoding(self._stream, frame)
        return self._in_decoder.pop(frame.pts, None)

    def show(self, packet: VideoPacket | None, time: float) -> None:
        """Note that a packet's frame is whole, and plays at `time` in the source."""
        if packet:
            packet.time = self._zero + time
            if packet.stamp is not None:  # The sound stays in step when the stream's clock jumps.
                self._sound_shift = packet.time - packet.stamp * self._time_base

    def take(self, own: VideoPacket | None) -> Packets:
        """Hand over the video up to a frame's own packet, and all the sound so far."""
        assert self._video_coding
        video = []
        with self._lock:
            while own and self._video and self._video[0].number <= own.number:
                video.append(self._pop())
            sound = list(self._sound)
            self._sound.clear()
        return Packets(
            own if self._can_repeat else None,
            video,
            sound,
            self._sound_shift,
            self._video_coding,
            self._sound_coding,
            self._lacks_sound_decoder,
        )

    def _pop(self) -> VideoPacket:
        packet = self._video.popleft()
        self._bytes -= packet.data.size
        return packet
