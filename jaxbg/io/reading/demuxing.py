"""A video file's packets in stored order, with a mark wherever some are missing."""

import contextlib
import enum
from collections.abc import Iterator
from typing import NamedTuple

import av
from av.container import InputContainer

from jaxbg.io.reading.holes import CHUNK_HEADER_BYTES, ends_blank, signs_for, starts_blank
from jaxbg.io.reading.packets import Tape

_MOST_HELD = 1024
# No packet of these starts with many zeros, but their decoders may not complain.
_NEVER_BLANK = {"h264", "hevc", "vp8", "vp9", "av1", "mpeg4", "mpeg2video", "mjpeg"}


class Placed(NamedTuple):
    data: av.Packet
    place: int
    """How many frames are stored before it, apart from those in uncounted holes."""


class Hole(enum.Enum):
    COUNTED = enum.auto()
    """The places of later packets allow for it."""
    UNCOUNTED = enum.auto()


def demux(container: InputContainer) -> Iterator[av.Packet]:
    # At the end of a file, PyAV trips over any stream that first appeared part-way through it.
    with contextlib.suppress(IndexError):
        yield from container.demux()


class Demuxer:
    """Gives the video's packets from its first key frame on, and puts the others on a tape."""

    def __init__(self, container: InputContainer, fps: float, tape: Tape) -> None:
        self._container, self._fps, self._tape = container, fps, tape
        self._stream = container.streams.video[0]
        self._signs = signs_for(container, fps)
        self._is_avi = container.format.name == "avi"
        self._index = self._avi_index() if self._is_avi else {}
        self._avi_delay = 0
        self._seconds = 0.0
        self.is_cut_short = False
        """Known once the packets have run out."""

    def __iter__(self) -> Iterator[Placed | Hole]:
        # Each waits for the next, which may show it to be damaged. The last frame so takes the
        # sound that is stored after it, too.
        held: list[Placed] = []
        place, has_begun = 0, False
        may_be_blank = self._stream.codec_context.codec.canonical_name not in _NEVER_BLANK
        first_key = min((at for at, _, is_key in self._index.values() if is_key), default=0)
        # A file without an index gets one of the packets that were read to probe it.
        last = max((stamp for _, stamp, _ in self._index.values()), default=-1)
        is_indexed = 0 < self._stream.frames <= last + 1
        try:
            for packet in self._video():
                if packet.pos is not None or len(held) >= _MOST_HELD:
                    stated = self._index.get((packet.pos, packet.size))
                    is_hole = self._signs.is_hole([each.data for each in held], packet)
                    if stated and stated[0] - first_key > place:
                        yield Hole.COUNTED
                        place, has_begun = stated[0] - first_key, True
                    elif is_hole and not (stated and is_indexed):
                        yield Hole.UNCOUNTED
                        if self._signs.is_fatal:
                            return
                    elif not may_be_blank and starts_blank(packet):
                        yield from (each for each in held if not ends_blank(each.data))
                        yield Hole.COUNTED
                        held, place = [], place + 1
                        continue
                    else:
                        yield from held
                    held = []
                if has_begun := has_begun or packet.is_keyframe:
                    held.append(Placed(packet, place))
                    place += not packet.is_discard
        except av.FFmpegError:
            yield from held
            yield Hole.UNCOUNTED
            return
        ends_mid_packet = self._ends_mid_packet()
        self.is_cut_short = ends_mid_packet or self._missing_frames(place + first_key) > 1.5
        if self._signs.is_hole([each.data for each in held], None):
            yield Hole.UNCOUNTED
        elif held and (ends_mid_packet or (self.is_cut_short and ends_blank(held[-1].data))):
            yield from held[:-1]
        else:
            yield from held

    def _video(self) -> Iterator[av.Packet]:
        for packet in demux(self._container):
            if self._index:
                self._restore_time(packet)
            stamp = packet.dts if packet.pts is None else packet.pts
            if stamp is not None and packet.time_base:
                end = float((stamp + (packet.duration or 0)) * packet.time_base)
                self._seconds = max(self._seconds, end)
            self._signs.note(packet)
            if packet.stream_index != self._stream.index:
                self._tape.add_other(packet)
            elif packet.size:
                yield packet

    def _avi_index(self) -> dict[tuple[int | None, int], tuple[int, int, bool]]:
        """From a frame's offset and size to its place, timestamp and whether it is a key frame."""
        entries = (entry for entry in self._stream.index_entries if entry.size)
        return {
            (entry.pos + CHUNK_HEADER_BYTES, entry.size): (
                place,
                entry.timestamp,
                entry.is_keyframe,
            )
            for place, entry in enumerate(entries)
        }

    def _restore_time(self, packet: av.Packet) -> None:
        """FFmpeg times an AVI by counting the packets that it finds, which a hole upsets."""
        if packet.dts is None or not packet.time_base or not self._stream.time_base:
            return
        is_video = packet.stream_index == self._stream.index
        if is_video and (stated := self._index.get((packet.pos, packet.size))):
            # An index that is itself damaged runs behind.
            self._avi_delay = max(self._avi_delay, stated[1] - packet.dts)
        delay = round(self._avi_delay * float(self._stream.time_base) / float(packet.time_base))
        packet.dts += delay
        if packet.pts is not None:
            packet.pts += delay

    def _ends_mid_packet(self) -> bool:
        """A transport stream states no length, but is made of packets of one of these sizes."""
        size = max(self._container.size or 0, 0)
        return self._container.format.name == "mpegts" and all(size % n for n in (188, 192, 204))

    def _missing_frames(self, found: int) -> float:
        """Going by the length in the header, for the formats whose header has one."""
        formats = self._container.format.name.split(",")
        promised = 0.0
        if len(self._index) > found:
            return float("inf")
        if self._is_avi:
            promised = self._stream.frames * float(self._stream.time_base or 0)
        elif "mov" in formats or "matroska" in formats:
            promised = (self._container.duration or 0) / av.time_base
        return (promised - self._seconds) * self._fps
