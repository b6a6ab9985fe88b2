"""Packets to frames, leaving out every frame that damage may have touched."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import av

from jaxbg.io.reading.demuxing import Hole, Placed
from jaxbg.io.reading.packets import LONGEST_DECODING_DELAY, Tape, VideoPacket

_LONGEST_REORDERING = 17
"""No more frames than this are shown before one that is stored ahead of them."""


class PlacedFrame(NamedTuple):
    frame: av.VideoFrame
    packet: VideoPacket | None
    place: int
    """That of its packet. For the key frame that ends a loss, its place as frames are shown."""
    may_skip: bool = False
    """Whether frames that are shown just before it may be in the hole that follows it."""


class Decoder:
    """Gives intact frames in the order shown. After a `Hole`, the next is a key frame."""

    def __init__(self, stream: av.VideoStream, tape: Tape) -> None:
        self._context, self._tape = stream.codec_context, tape
        self._places: dict[int, int] = {}
        """Of the packets in the decoder, by their numbers on the tape."""
        self._waiting: deque[PlacedFrame] = deque()
        self._latest = -1
        self._intact_from: int | None = None
        """During a loss, the first place at which a key frame ends it."""

    def frames(self, packets: Iterable[Placed | Hole]) -> Iterator[PlacedFrame | Hole]:
        return self._with_keys_placed(self._frames(packets))

    def _frames(self, packets: Iterable[Placed | Hole]) -> Iterator[PlacedFrame | Hole]:
        needs_key = False
        for item in packets:
            if isinstance(item, Hole):
                if not needs_key:
                    yield from self._drain(may_skip=bool(self._context.has_b_frames))
                    self._context.flush_buffers()
                needs_key, self._intact_from = True, 0
                yield item
            elif item.data.is_keyframe or not needs_key:
                needs_key, self._latest = False, item.place
                number = self._tape.add_video(item.data).number
                self._places[number] = item.place
                self._places.pop(number - LONGEST_DECODING_DELAY, None)
                yield from self._decode(item.data)
        yield from self._drain(may_skip=False)

    def _drain(self, may_skip: bool) -> Iterator[PlacedFrame | Hole]:
        for item in [*self._decode(None), *self._waiting]:
            yield item if isinstance(item, Hole) else item._replace(may_skip=may_skip)
        self._waiting.clear()
        self._places.clear()

    def _decode(self, data: av.Packet | None) -> Iterator[PlacedFrame | Hole]:
        try:
            frames = self._context.decode(data)
        except av.FFmpegError:
            # A key frame that is still to be shown may be stored ahead of the bad packet.
            yield from self._lose(self._latest + 1 if self._context.has_b_frames else 0)
            return
        for frame in frames:
            packet = self._tape.packet_of(frame)
            place = self._places.pop(packet.number, self._latest) if packet else self._latest
            if frame.is_corrupt:
                yield from self._lose(max(place, self._intact_from or 0))
            elif self._intact_from is None or (frame.key_frame and place >= self._intact_from):
                self._intact_from = None
                self._waiting.append(PlacedFrame(frame, packet, place))
            # A B-frame is shown before a frame that it is predicted from, which may prove corrupt.
            while self._waiting and not self._is_awaiting(self._waiting[0]):
                yield self._waiting.popleft()

    def _is_awaiting(self, first: PlacedFrame) -> bool:
        if not self._context.has_b_frames or len(self._waiting) > _LONGEST_REORDERING:
            return False
        earliest = first.place - _LONGEST_REORDERING
        return any(earliest <= place < first.place for place in self._places.values())

    def _lose(self, intact_from: int) -> Iterator[PlacedFrame | Hole]:
        while self._waiting and self._waiting[0].frame.key_frame:
            yield self._waiting.popleft()
        self._waiting.clear()
        self._intact_from = intact_from
        yield Hole.COUNTED

    def _with_keys_placed(
        self, items: Iterator[PlacedFrame | Hole]
    ) -> Iterator[PlacedFrame | Hole]:
        """A key frame may be stored ahead of frames that are shown before it. They are those up
        to the first packet whose frame is shown after it."""
        is_lost = False
        run: list[PlacedFrame] = []
        for item in items:
            if is_lost and isinstance(item, PlacedFrame) and self._context.has_b_frames:
                run.append(item)
                if len(run) <= _LONGEST_REORDERING:
                    continue
                yield from _placed(run, None)
            else:
                yield from _placed(run, None)
                yield item
            run, is_lost = [], isinstance(item, Hole)
        yield from _placed(run, self._latest + 1)


def _placed(run: list[PlacedFrame], end: int | None) -> list[PlacedFrame]:
    if not run:
        return []
    key, *later = run
    following = min((each.place for each in later), default=end or key.place + 1)
    return [key._replace(place=max(key.place, following - 1)), *later]
