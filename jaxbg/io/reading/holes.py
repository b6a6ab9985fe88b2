"""Signs that part of a file is unreadable, where FFmpeg passes over it without a word.

A jump in time is never enough, since intact files pause too. The bytes must show the loss.
"""

import uuid
from collections.abc import Sequence
from pathlib import Path

import av
from av.container import InputContainer

CHUNK_HEADER_BYTES = 8
"""In an AVI."""
_BLANK = bytes(204)
"""No intact transport stream holds this, since each of its packets starts with a mark."""
_SHORT_BLANK = bytes(16)
_MOST_FRAMING_BYTES = 100
"""What Matroska may put between one packet and the next."""
_LONGEST_DROPOUT_SECONDS = 10.0
"""A longer jump, with no blank bytes, is taken for a join between recordings."""
_READ_BYTES = 2**20
_ASF_FILE_PROPERTIES = uuid.UUID("8CABDCA1-A947-11CF-8EE4-00C00C205365")
_ASF_DATA_HEADER_BYTES = 50


def ends_blank(packet: av.Packet) -> bool:
    return memoryview(packet)[-4:] == bytes(4)


def starts_blank(packet: av.Packet) -> bool:
    return packet.size >= 4 and not any(memoryview(packet)[: len(_SHORT_BLANK)])


class Signs:
    """Finds the holes in one format. This base finds none, and leaves them to the decoder."""

    is_fatal = False
    """Whether nothing after a hole can be placed."""

    def __init__(self, container: InputContainer, fps: float) -> None:
        self._stream = container.streams.video[0]
        self._interval = 1 / fps / float(self._stream.time_base or 1)
        path = Path(container.name.removeprefix("file:"))
        self._path = path if container.name.startswith("file:") and path.is_file() else None

    def note(self, packet: av.Packet) -> None:
        """See a packet of any stream."""

    def is_hole(self, held: Sequence[av.Packet], packet: av.Packet | None) -> bool:
        """Whether frames are lost in or after `held`, and before `packet` or the file's end.

        `held` is the video from the latest packet whose place in the file is known.
        """
        return False

    def _holds(self, blank: bytes, start: int, stop: int | None) -> bool:
        if not self._path:
            return False
        with self._path.open("rb") as file:
            for place in range(start, file.seek(0, 2) if stop is None else stop, _READ_BYTES):
                file.seek(place)
                length = _READ_BYTES + len(blank)
                if blank in file.read(length if stop is None else min(length, stop - place)):
                    return True
        return False


class _Matroska(Signs):
    """Packets lie end to end, and the demuxer skips from a bad one to the next cluster."""

    _end: int | None = None
    _latest: int | None = None

    def __init__(self, container: InputContainer, fps: float) -> None:
        super().__init__(container, fps)
        self._skipped: list[tuple[int, int]] = []
        self._start: int | None = None

    def note(self, packet: av.Packet) -> None:
        if packet.pos is None:
            return
        size = packet.size + sum(side.data_size for side in packet.iter_sidedata())  # as alpha
        if self._end is not None and packet.pos == self._start:  # Laced packets share a place.
            self._end += size
            return
        if self._end is not None and packet.pos - self._end > len(_SHORT_BLANK):
            self._skipped.append((self._end, packet.pos))
        self._start, self._end = packet.pos, packet.pos + size

    def is_hole(self, held: Sequence[av.Packet], packet: av.Packet | None) -> bool:
        skipped, self._skipped = self._skipped, []
        if packet is None or packet.pts is None:
            return False
        latest, self._latest = self._latest, max(packet.pts, self._latest or 0)
        # B-frames can be lost with no jump in the latest time.
        may_lack = latest is not None and (
            packet.pts - latest > 1.5 * self._interval or self._stream.codec_context.has_b_frames
        )
        return bool(may_lack) and any(
            stop - start > _MOST_FRAMING_BYTES or self._holds(_SHORT_BLANK, start, stop)
            for start, stop in skipped
        )


class _Avi(Signs):
    """The demuxer hunts for the next chunk, so what it passes over must be whole chunks."""

    _end = 0
    _is_broken = False

    def note(self, packet: av.Packet) -> None:
        # A parser may split a chunk of sound into packets, which then have no place of their own.
        if packet.pos is None or packet.stream_index != self._stream.index:
            return
        if self._path:
            self._is_broken |= not _are_chunks(
                self._path, self._end, packet.pos - CHUNK_HEADER_BYTES
            )
        self._end = packet.pos + packet.size + packet.size % 2

    def is_hole(self, held: Sequence[av.Packet], packet: av.Packet | None) -> bool:
        is_broken, self._is_broken = self._is_broken, False
        return is_broken


def _are_chunks(path: Path, start: int, stop: int) -> bool:
    with path.open("rb") as file:
        while start + len(_SHORT_BLANK) < stop:  # Writers differ in how they pad a chunk.
            file.seek(start)
            header = file.read(len(_SHORT_BLANK))
            if header[:4] in (b"RIFF", b"LIST"):
                start += CHUNK_HEADER_BYTES + 4
            elif header[:2].isalnum():
                size = int.from_bytes(header[4:CHUNK_HEADER_BYTES], "little")
                start += CHUNK_HEADER_BYTES + size + size % 2
            elif header == _SHORT_BLANK:
                return False
            else:
                start += 1
    return True


class _Mpeg(Signs):
    """A program stream may be padded with zeros, so its clock must jump as well."""

    _was_hole = False
    _searched = 0

    def is_hole(self, held: Sequence[av.Packet], packet: av.Packet | None) -> bool:
        was_hole = self._was_hole
        self._was_hole = any(map(_has_stray_zeros, held)) or (
            self._jump(held, packet) > 0 and self._is_blank(_SHORT_BLANK, held, packet)
        )
        # The first timestamp after a hole may be given to the wrong frame.
        return was_hole or self._was_hole

    def _jump(self, held: Sequence[av.Packet], packet: av.Packet | None) -> float:
        """The seconds that no frame fills."""
        if not held or packet is None or packet.dts is None or held[0].dts is None:
            return 0.0
        filled = sum(max(each.duration or 0, self._interval) for each in held)
        jump = packet.dts - held[0].dts - filled
        return jump * float(self._stream.time_base or 0) if jump > 0.6 * self._interval else 0.0

    def _is_blank(self, blank: bytes, held: Sequence[av.Packet], packet: av.Packet | None) -> bool:
        start = max(held[0].pos or 0 if held else 0, self._searched)
        self._searched = start if packet is None or packet.pos is None else packet.pos
        return self._holds(blank, start, None if packet is None else self._searched)


class _Transport(_Mpeg):
    _since_flag = 3

    def is_hole(self, held: Sequence[av.Packet], packet: av.Packet | None) -> bool:
        # FFmpeg flags a break in the stream's counters a packet or two early, and at joins too.
        self._since_flag = 0 if packet and packet.is_corrupt else self._since_flag + 1
        if self._since_flag < 3 and 0 < self._jump(held, packet) < _LONGEST_DROPOUT_SECONDS:
            return True
        # Recorders that reserve space leave zeros after the last frame.
        return packet is not None and self._is_blank(_BLANK, held, packet)


class _Flv(_Mpeg):
    def is_hole(self, held: Sequence[av.Packet], packet: av.Packet | None) -> bool:
        return self._jump(held, packet) > 0 and self._is_blank(_BLANK, held, packet)


class _Asf(_Mpeg):
    """The file is made of packets of one size, which end in padding but never start with it."""

    def __init__(self, container: InputContainer, fps: float) -> None:
        super().__init__(container, fps)
        self._size = self._end = self._searched = 0
        if self._path:
            with self._path.open("rb") as file:
                header = file.read(_READ_BYTES)
            properties = header.partition(_ASF_FILE_PROPERTIES.bytes_le)[2]
            count, self._size = (
                int.from_bytes(properties[at : at + 4], "little") for at in (40, 76)
            )
            self._searched = int.from_bytes(header[16:24], "little") + _ASF_DATA_HEADER_BYTES
            self._end = self._searched + count * self._size

    def is_hole(self, held: Sequence[av.Packet], packet: av.Packet | None) -> bool:
        if not (self._path and self._size):
            return False
        stop = self._end if packet is None else packet.pos or 0
        if packet is not None and self._jump(held, packet):
            # A frame that spans a hole has the place from before it, and the time from after it.
            stop += sum(each.size for each in (*held, packet)) + 2 * self._size
        was_hole, self._was_hole = self._was_hole, False
        while self._searched < self._end:
            is_blank = self._holds(_SHORT_BLANK, self._searched, self._searched + len(_SHORT_BLANK))
            if self._searched >= stop and not (is_blank and self._was_hole):
                break
            self._was_hole |= is_blank
            self._searched += self._size
        return was_hole or self._was_hole


class _Raw(Signs):
    def is_hole(self, held: Sequence[av.Packet], packet: av.Packet | None) -> bool:
        return any(map(_has_stray_zeros, held))


def _has_stray_zeros(packet: av.Packet) -> bool:
    """In MPEG video, H.264 and HEVC, only a start code may follow a run of zeros."""
    return bytes(packet).partition(_BLANK)[2].lstrip(b"\0")[:1] not in (b"", b"\1")


class _Mp4(Signs):
    """The demuxer takes a blank where a fragment should start for the end of the file."""

    def is_hole(self, held: Sequence[av.Packet], packet: av.Packet | None) -> bool:
        if packet is not None or not self._path:
            return False
        with self._path.open("rb") as file:
            start, is_fragmented = 0, False
            while any((header := file.read(16))[:8]):
                size = int.from_bytes(header[:4])
                size = int.from_bytes(header[8:]) if size == 1 else size
                is_fragmented |= header[4:8] == b"moof"
                if size < 8 or size > self._path.stat().st_size:
                    return False
                start += size
                file.seek(start)
            rest = iter(lambda: file.read(_READ_BYTES), b"")
            return is_fragmented and any(part.strip(b"\0") for part in rest)


class _Gif(Signs):
    """A GIF's frames are drawn over one another, and carry no number or time."""

    is_fatal = True

    def is_hole(self, held: Sequence[av.Packet], packet: av.Packet | None) -> bool:
        return not all(_is_whole_gif(bytes(each)) for each in held)


def _is_whole_gif(data: bytes) -> bool:
    """Whether the blocks of a packet follow on from one another to its end."""

    def palette(flags: int) -> int:
        return 6 << (flags & 7) if flags & 128 else 0

    try:
        at = 13 + palette(data[10]) if data.startswith(b"GIF8") else 0
        while at < len(data) and data[at] != ord(";"):
            if data[at] == 0 and any(data[at : at + 3]):  # Some writers end a block twice.
                at += 1
                continue
            if data[at] not in b",!":
                return False
            at += 11 + palette(data[at + 9]) if data[at] == ord(",") else 2
            while data[at]:
                at += data[at] + 1
            at += 1
    except IndexError:
        return False
    return True


def signs_for(container: InputContainer, fps: float) -> Signs:
    kinds = {
        "matroska,webm": _Matroska,
        "avi": _Avi,
        "mov,mp4,m4a,3gp,3g2,mj2": _Mp4,
        "mpeg": _Mpeg,
        "mpegts": _Transport,
        "h264": _Raw,
        "hevc": _Raw,
        "gif": _Gif,
        "flv": _Flv,
        "asf": _Asf,
    }
    return kinds.get(container.format.name, Signs)(container, fps)
