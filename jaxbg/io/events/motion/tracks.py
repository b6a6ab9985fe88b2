"""Objects followed from frame to frame."""

import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jaxbg.io.events.boxes import Box
from jaxbg.io.events.motion.linking import link
from jaxbg.io.reading.recording import ROUNDING_SECONDS, Timestamp

# An object that has been seen for a while may be hidden for this long, and keep its track.
_HIDDEN_SECONDS = 1.0
_TIME_LAPSE_SECONDS = 0.45


class Sighting(NamedTuple):
    """An object's `box` in the scene, the seconds since the frame before, and its box as `shown`.

    The two boxes differ only if the camera moves.
    """

    at: Timestamp
    box: Box
    interval: float
    shown: Box

    @property
    def is_time_lapse(self) -> bool:
        """Whether the frames are so far apart that anything may come or go unseen."""
        return self.interval >= _TIME_LAPSE_SECONDS


class Track:
    """One object's recent sightings."""

    def __init__(self, number: int, first: Sighting) -> None:
        self.number = number
        self.born = first.at.clock
        self.trail = deque([first])
        self.count = 1
        self.velocity = 0j
        """In pixels a second, as x + iy."""
        self.origin = first

    @property
    def box(self) -> Box:
        return self.trail[-1].box

    @property
    def shown(self) -> Box:
        return self.trail[-1].shown

    @property
    def seen(self) -> float:
        return self.trail[-1].at.clock

    def since(self, clock: float) -> list[Sighting]:
        """The sightings at that time and after it."""
        return [*itertools.takewhile(lambda s: s.at.clock >= clock, reversed(self.trail))][::-1]

    def expected(self, clock: float) -> complex:
        return self.box.centre + self.velocity * (clock - self.seen)

    def add(self, sighting: Sighting) -> None:
        box, clock = sighting.box, sighting.at.clock
        step = box.centre - self.box.centre
        # Parts that merge or split move the centre, though nothing has moved.
        likeness = min(box.area, self.box.area) / max(box.area, self.box.area, 1)
        weight = likeness**2 / 2 if self.count > 1 else 1
        self.velocity += weight * (step / max(clock - self.seen, 1e-6) - self.velocity)
        self.trail.append(sighting)
        self.count += 1

    def has_swollen(self) -> bool:
        """Whether it is slow or new, and has just grown, as if something had run into it."""
        if len(self.trail) < 2:
            return True
        box, before = self.box, self.trail[-2].box
        is_slow = abs(self.velocity) < 2 * max(box.width, box.height)
        return is_slow and box.area > before.area and box.edges != before.edges

    def forget(self, clock: float) -> None:
        while len(self.trail) > 1 and self.trail[0].at.clock < clock:
            self.trail.popleft()

    def is_lost(self, clock: float) -> bool:
        patience = min(_HIDDEN_SECONDS, (self.count + 1) * self.trail[-1].interval)
        return clock - self.seen > patience + ROUNDING_SECONDS


def follow(
    tracks: Sequence[Track], sightings: Sequence[Sighting], numbers: Iterator[int]
) -> list[Track]:
    """Add each of one frame's sightings to its track or to a new one, and give those tracks."""
    if not sightings:
        return []
    clock = sightings[0].at.clock
    expected = _rows([(track.expected(clock), track.box) for track in tracks])
    boxes = _rows([(sighting.box.centre, sighting.box) for sighting in sightings])
    may_leap = np.array([track.count == 1 for track in tracks], bool)
    owners = link(expected, boxes, may_leap)
    for index, owner in owners.items():
        tracks[owner].add(sightings[index])
    return [
        tracks[owners[index]] if index in owners else Track(next(numbers), sighting)
        for index, sighting in enumerate(sightings)
    ]


def _rows(places: Sequence[tuple[complex, Box]]) -> np.ndarray:
    return np.array([(at.real, at.imag, box.width, box.height) for at, box in places])
