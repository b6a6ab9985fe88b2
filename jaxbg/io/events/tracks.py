"""Following boxes from frame to frame, to tell what travels from what changes in place."""

import math
from collections import deque
from collections.abc import Sequence

from jaxbg.io.events.boxes import Box
from jaxbg.io.reading.recording import Timestamp

TRAIL_SECONDS = 4.0
"""An object travels if it covers its own length within this time."""
_UNSEEN_SECONDS = 0.25
_REACH = 1.5
"""The longest step between two sightings of an object, in its own lengths."""


def _lengths_apart(first: Box, second: Box) -> float:
    across = first.x - second.x + (first.width - second.width) / 2
    down = first.y - second.y + (first.height - second.height) / 2
    return math.hypot(across, down) / max(first.width, first.height, second.width, second.height)


class Track:
    """One object's recent boxes."""

    def __init__(self, at: Timestamp) -> None:
        self.born = at
        self.trail: deque[tuple[float, Box]] = deque()

    @property
    def box(self) -> Box:
        return self.trail[-1][1]

    @property
    def seen(self) -> float:
        return self.trail[-1][0]

    @property
    def is_new(self) -> bool:
        """Whether the trail still reaches back to the first sighting."""
        return self.trail[0][0] == self.born.clock

    @property
    def travels(self) -> bool:
        return len(self.trail) > 2 and _lengths_apart(self.trail[0][1], self.box) >= 1

    def add(self, clock: float, box: Box) -> None:
        self.trail.append((clock, box))
        while self.trail[0][0] < clock - TRAIL_SECONDS:
            self.trail.popleft()


def follow(tracks: Sequence[Track], at: Timestamp, boxes: Sequence[Box]) -> list[Track]:
    """Give each box to the nearest free track or to a new one, and forget tracks long unseen."""
    pairs = sorted(
        (distance, track_index, box_index)
        for track_index, track in enumerate(tracks)
        for box_index, box in enumerate(boxes)
        if (distance := _lengths_apart(track.box, box)) <= _REACH
    )
    free = dict(enumerate(tracks))
    owners: dict[int, Track] = {}
    for _, track_index, box_index in pairs:
        if track_index in free and box_index not in owners:
            owners[box_index] = free.pop(track_index)
    followed = [owners.get(box_index) or Track(at) for box_index in range(len(boxes))]
    for track, box in zip(followed, boxes, strict=True):
        track.add(at.clock, box)
    return followed + [track for track in free.values() if at.clock - track.seen < _UNSEEN_SECONDS]
