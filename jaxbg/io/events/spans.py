"""An event, and all that is gathered about it while it lasts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from jaxbg.io.events.boxes import Box, around
from jaxbg.io.events.motion.tracks import Sighting
from jaxbg.io.reading.recording import Frame, Timestamp

ACTIVITY_CELLS = 96
# Sightings come late, but by fewer frames than this.
_REMEMBERED_FRAMES = 4096


class Event(NamedTuple):
    """The first and last frame with a moving object, each in its own file, and a box round all."""

    file: str
    start_frame: int
    start_time: float
    end_file: str
    end_frame: int
    end_time: float
    x: int
    y: int
    width: int
    height: int
    peak_area: int
    """The most pixels that the moving objects covered in one frame."""
    date: str | None
    """When it began, in ISO 8601, if that is known."""
    number: int = 0
    """Counts a finder's events from 1."""
    duration: float = 0.0
    """Seconds from the first frame to the end of the last."""
    zones: tuple[str, ...] = ()
    """The zones that its objects' boxes touched."""
    clip: str | None = None
    """The path of its clip, where `jaxbg detect` wrote one."""


class View(NamedTuple):
    """A frame that shows an event well, and the boxes of what moves in it."""

    frame: Frame
    boxes: list[Box]


@dataclass(eq=False)
class Span:
    """An event in the making."""

    first: Timestamp
    last: Timestamp
    bounds: Box
    best: View
    peak_area: int = 0
    seconds_in_view: float = 0.0
    zones: set[str] = field(default_factory=set)
    activity: np.ndarray = field(default_factory=lambda: np.zeros((ACTIVITY_CELLS,) * 2))
    """For how many seconds a moving box covered each cell of a grid stretched over the frame."""
    number: int = 0
    """It is 0 until the span is long enough to be reported."""
    is_over: bool = False

    _areas: dict[float, int] = field(default_factory=dict)
    _latest: View | None = None

    def include(self, sightings: Sequence[Sighting], zones: Mapping[str, np.ndarray]) -> None:
        """Add one object's sightings, which are in order."""
        self.first = min(self.first, sightings[0].at, key=lambda at: at.clock)
        self.last = max(self.last, sightings[-1].at, key=lambda at: at.clock)
        self.bounds = around([self.bounds, *(sighting.shown for sighting in sightings)])
        for at, _, interval, box in sightings:
            if at.clock not in self._areas:
                self.seconds_in_view += interval
            self._areas[at.clock] = area = self._areas.get(at.clock, 0) + box.area
            self.peak_area = max(self.peak_area, area)
            self.activity[box.within(self.best.frame.size, self.activity.shape[::-1])] += interval
            untouched = zones.keys() - self.zones
            self.zones.update(name for name in untouched if zones[name][box.slices].any())
        if len(self._areas) > 2 * _REMEMBERED_FRAMES:
            self._areas = dict(sorted(self._areas.items())[-_REMEMBERED_FRAMES:])

    def offer(self, frame: Frame, box: Box) -> None:
        """Keep the frame if, with the boxes offered for it so far, it shows the most."""
        if self._latest is None or self._latest.frame is not frame:
            self._latest = View(frame, [])
        self._latest.boxes.append(box)
        self.best = max(self.best, self._latest, key=lambda view: sum(b.area for b in view.boxes))

    def event(self) -> Event:
        first, last = self.first, self.last
        began = first.source.began
        date = began and began + timedelta(seconds=first.time)
        return Event(
            *(first.source.name, first.number, first.time),
            *(last.source.name, last.number, last.time),
            *self.bounds[:4],
            self.peak_area,
            date.isoformat(timespec="milliseconds") if date else None,
            self.number,
            last.clock - first.clock + 1 / last.source.fps,
            tuple(sorted(self.zones)),
        )
