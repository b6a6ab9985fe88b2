"""The recent frames and sound that clips may still need, kept in a compact form."""

import bisect
import io
from collections import deque
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from PIL import Image

from jaxbg.io.events.boxes import Box
from jaxbg.io.images import Size
from jaxbg.io.reading.packets import Packets, SoundPacket, VideoPacket
from jaxbg.io.reading.recording import Frame, Timestamp
from jaxbg.io.reading.source import Picture

# Further than this from a key frame, packets are too many to hold, or to put ahead of each event.
MOST_PACKETS_FROM_KEY = 3000
MOST_BYTES_FROM_KEY = 256 * 2**20
LONGEST_SOUND_LAG = 2.0
"""How many seconds after its frames a stream's sound may be stored."""

_time = attrgetter("time")


class Shot(NamedTuple):
    """A frame without its pixels. It has either `picture`, or `group` and `to_original`."""

    at: Timestamp
    size: Size
    time: float
    """When it plays. It differs from `at.clock` only for cameras, whose frames arrive unevenly."""
    objects: Sequence[tuple[int, Box]]
    packets: Packets | None = None
    follows: bool = False
    """Whether its packets go on from those of the shot before it, with none lost."""
    picture: Callable[[], np.ndarray] | None = None
    to_original: Callable[[Picture], np.ndarray] | None = None
    group: Sequence[VideoPacket] = ()
    """The packets from the key frame before it. Later shots share the list, and add to it."""
    needs: int = 0
    """How many of those it takes to decode it."""

    @property
    def from_key(self) -> Sequence[VideoPacket]:
        return self.group[: self.needs]

    @property
    def key_time(self) -> float:
        """When the earliest frame plays that a clip of this one would have to hold."""
        time = self.group[0].time if self.group else None
        return self.time if time is None else time


class _Group(list[VideoPacket]):
    size = 0

    def add(self, packet: VideoPacket) -> None:
        self.append(packet)
        self.size += packet.data.size


class Backlog:
    """Shots are numbered from 0 as they are added, and keep their numbers."""

    def __init__(self) -> None:
        self._shots: deque[Shot] = deque()
        self._forgotten = 0
        self._sound: list[SoundPacket] = []
        self._previous: Packets | None = None
        self._next_number = 0
        self._group: _Group | None = None
        self._coming: _Group | None = None

    def __len__(self) -> int:
        return self._forgotten + len(self._shots)

    def __getitem__(self, number: int) -> Shot:
        return self._shots[number - self._forgotten]

    @property
    def latest(self) -> Shot:
        return self._shots[-1]

    def first_from(self, clock: float) -> int:
        """The number of the first shot that is held from `clock` on, or else of the latest."""
        index = bisect.bisect_left(self._shots, clock, key=lambda shot: shot.at.clock)
        return self._forgotten + min(index, len(self._shots) - 1)

    def sound(self, after: float, before: float) -> list[SoundPacket]:
        first = bisect.bisect_right(self._sound, after, key=_time)
        return self._sound[first : bisect.bisect_left(self._sound, before, key=_time)]

    def has_sound_from(self, time: float) -> bool:
        return bool(self._sound) and self._sound[-1].time >= time

    def add(self, frame: Frame, objects: Sequence[tuple[int, Box]]) -> None:
        shot, stored = Shot(frame.at, frame.size, frame.at.clock, objects), frame.stored
        if stored and stored.packets:
            shot = self._with_packets(shot, stored.packets)
            self._add_sound(stored.packets.timed_sound())
            if shot.group:
                shot = shot._replace(to_original=stored.to_original)
            else:
                shot = shot._replace(picture=_as_jpeg(frame.original()))
        elif stored and (read_again := stored.read_again):
            shot = shot._replace(picture=lambda: stored.to_original(read_again()))
        else:
            shot = shot._replace(picture=frame.original)
        self._previous = shot.packets
        self._shots.append(shot)

    def forget(self, clock: float, number: float) -> None:
        """Drop the shots that are before both `clock` and `number`, and their sound."""
        while self._forgotten < number and self._shots[0].at.clock < clock:
            self._shots.popleft()
            self._forgotten += 1
        oldest = self._shots[0].key_time - LONGEST_SOUND_LAG
        del self._sound[: bisect.bisect_left(self._sound, oldest, key=_time)]

    def _with_packets(self, shot: Shot, packets: Packets) -> Shot:
        own, video = packets.own, packets.video
        if own is None or own.time is None:
            self._group = self._coming = None
            return shot._replace(packets=packets)
        follows = (
            self._previous is not None
            and self._previous.own is not None
            and self._previous.video_coding is packets.video_coding
            and (video[0].number == self._next_number if video else own.number < self._next_number)
        )
        if not follows:
            self._group = self._coming = None
        for packet in video:
            self._next_number = packet.number + 1
            if packet.data.is_keyframe:
                self._coming = _Group()
            for group in (self._group, self._coming):
                if group is not None:
                    group.add(packet)
            self._move_on(own.time)
        self._move_on(own.time)
        held = self._group or ()
        return shot._replace(
            time=own.time, packets=packets, follows=follows, group=held, needs=len(held)
        )

    def _move_on(self, now: float) -> None:
        # In an open group of pictures, frames that are stored after a key frame but shown before
        # it still need the group before.
        if self._coming and self._coming[0].is_shown_by(now):
            self._group, self._coming = self._coming, None
        self._group, self._coming = _unless_too_long(self._group), _unless_too_long(self._coming)

    def _add_sound(self, packets: list[SoundPacket]) -> None:
        if packets and self._sound and packets[0].coding is not self._sound[-1].coding:
            # A file's sound may outlast its video, and so reach into the next file's time.
            del self._sound[bisect.bisect_left(self._sound, packets[0].time, key=_time) :]
        for packet in packets:
            bisect.insort(self._sound, packet, key=_time)


def _unless_too_long(group: _Group | None) -> _Group | None:
    fits = group and len(group) <= MOST_PACKETS_FROM_KEY and group.size <= MOST_BYTES_FROM_KEY
    return group if fits else None


def _as_jpeg(picture: np.ndarray) -> Callable[[], np.ndarray]:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "JPEG", quality=95)
    return lambda: np.asarray(Image.open(file))
