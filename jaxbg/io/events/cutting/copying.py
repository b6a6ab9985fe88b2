"""A clip's video, made of the source's own packets."""

import heapq
import math
from collections import deque
from fractions import Fraction

import av
from av.stream import Stream

from jaxbg.io.events.cutting.backlog import Shot
from jaxbg.io.reading.packets import VideoCoding, VideoPacket
from jaxbg.io.writing.muxer import Muxer

_IN_MP4 = {"h264", "hevc", "av1", "vp9", "mpeg4", "mpeg2video", "mpeg1video", "mjpeg"}
_IN_BROWSERS = {"h264", "av1", "vp9"}
_TICK = Fraction(1, 90000)
_LONGEST_WAIT = 40
"""No codec stores more packets than this between a frame and those that are shown before it."""


def can_copy(shot: Shot, for_browsers: bool) -> bool:
    """Whether a clip that starts at `shot` can be made of packets."""
    if not (shot.packets and shot.group):
        return False
    coding = shot.packets.video_coding
    if for_browsers:
        return coding.codec in _IN_BROWSERS and coding.layout in ("yuv420p", "yuvj420p")
    return coding.codec in _IN_MP4


def retimed(
    data: av.Packet, stream: Stream, tick: Fraction, pts: int, dts: int, duration: int
) -> av.Packet:
    """The same bytes in a new packet, since other clips share the old one. Times are in ticks."""
    packet: av.Packet = av.Packet(data)
    packet.stream, packet.time_base = stream, tick
    packet.pts, packet.dts, packet.duration = pts, dts, duration
    packet.is_keyframe = data.is_keyframe
    return packet


class CopiedVideo:
    """Packets get the times of their frames, since a stream's own may be missing or jump."""

    def __init__(self, muxer: Muxer, coding: VideoCoding, fps: float, origin: float) -> None:
        self._muxer, self._coding, self._origin = muxer, coding, origin
        self._stream = coding.add_to(muxer.container)
        self._stream.time_base = _TICK
        if coding.tag == "hvc1":  # Apple's players take HEVC only under this name.
            self._stream.codec_context.codec_tag = coding.tag
        self._interval = 1 / fps
        self._duration = max(1, round(self._interval / _TICK))
        # A packet is decoded when the frame `reordering` places before it is shown.
        self._unused_times = [-place * self._duration for place in range(coding.reordering, 0, -1)]
        self._dts = -(2**62)
        self._waiting: deque[VideoPacket] = deque()
        self._key_time: float | None = None
        self.written_until = -math.inf
        self.unwritten: list[Shot] = []
        """The shots that wait for a later frame, whose packet is stored ahead of theirs."""

    def add(self, shot: Shot) -> bool:
        """Copy a shot's packets. False means that copying cannot go on."""
        self.unwritten.append(shot)
        packets = shot.packets
        if not packets or packets.video_coding.parameters != self._coding.parameters:
            return False
        if shot.follows and self._key_time is not None:
            self._waiting += packets.video
        elif shot.group and not self._waiting and shot.key_time > self.written_until:
            self._key_time = shot.key_time
            self._waiting += shot.from_key
        else:
            return False
        while self._waiting and self._waiting[0].is_shown_by(shot.time):
            packet = self._waiting.popleft()
            assert packet.time is not None
            if packet.time >= self._key_time:  # Earlier ones need frames that the clip lacks.
                self._write(packet, packet.time)
        self.unwritten = [each for each in self.unwritten if each.time > self.written_until]
        # A packet that is damaged, or gives no frame of its own, is never shown.
        unshown = sum(not packet.is_shown_by(shot.time) for packet in self._waiting)
        return unshown <= self._coding.reordering and len(self._waiting) <= _LONGEST_WAIT

    def flush(self) -> None:
        """Where the recording stops among B-frames, the frames that they need are shown last."""
        end = self.unwritten[-1].time if self.unwritten else self.written_until
        for place, packet in enumerate(self._waiting):
            late = end + (len(self._waiting) - place) * self._interval
            self._write(packet, packet.time if packet.time is not None else late)
        self._waiting.clear()

    def _write(self, packet: VideoPacket, time: float) -> None:
        pts = round((time - self._origin) / _TICK)
        self._dts = max(self._dts + 1, heapq.heappushpop(self._unused_times, pts))
        pts = max(pts, self._dts)
        copy = retimed(packet.data, self._stream, _TICK, pts, self._dts, self._duration)
        self._muxer.write([copy])
        self.written_until = max(self.written_until, time)
