"""What is known of a track while it is being judged."""

import enum
import math
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from jaxbg.io.events.boxes import Box, around
from jaxbg.io.events.motion import paths
from jaxbg.io.events.motion.looks import Picture
from jaxbg.io.events.motion.tracks import Track
from jaxbg.io.reading.recording import Frame

TICK = 0.24
"""Slow motion is judged from one `Mark` of each track in this many seconds."""
STRIDES = (1, 2, 4, 8)
"""It is looked for in four steps of each of these many ticks."""


class Doubt(enum.StrEnum):
    """Why a track raised no event."""

    IN_PLACE = "things that stayed or changed in place"
    LIGHT = "changes of light or view"
    SWAY = "things that swayed"
    SPECKS = "flakes or insects at the lens"
    FLICKER = "flickers too brief to follow"


class Mark(NamedTuple):
    """One tick of a track: its typical edges, the box around all of it, and its least area."""

    clock: float
    edges: paths.Edges
    box: Box
    area: int


class Claim(NamedTuple):
    """A track counts from `since`, unless what happens before `due` speaks against it."""

    since: float
    due: float
    frame: Frame
    box: Box
    is_speck: bool
    is_glimpse: bool


@dataclass(eq=False)
class Case:
    track: Track
    open_since: float
    """Earlier sightings have been counted, or never will be."""
    backdrops: tuple[Picture, Picture]
    """The scene a little while before the track began, and just before."""
    first_frame: Frame | None
    """Kept while the track may yet prove to be only a glimpse."""
    marks: deque[Mark] = field(default_factory=lambda: deque(maxlen=4 * STRIDES[-1] + 1))
    counted: float = -math.inf
    """The time of the last sighting that counted."""
    proved: float = -math.inf
    """When its path last showed that it moves."""
    has_travelled: bool = False
    """Whether it has been further from where it began than anything sways."""
    doubt: Doubt | None = None
    doubted: float = -math.inf
    examined: float = -math.inf
    """When the pictures were last searched for a change that the box does not show."""

    @property
    def has_counted(self) -> bool:
        return self.counted > -math.inf

    def mark(self, since: float, clock: float) -> bool:
        """Sum up the sightings after `since`, and say whether there were any."""
        boxes = [each.box for each in self.track.since(math.nextafter(since, math.inf))]
        if not boxes:
            return False
        marks = self.marks
        marks.append(Mark(clock, paths.typical(boxes), around(boxes), min(b.area for b in boxes)))
        # No gradual path spans a standstill, so events need not wait for what is parked.
        if len(marks) > STRIDES[-1] and (then := marks[-1 - STRIDES[-1]]).edges == marks[-1].edges:
            self.open_since = max(self.open_since, then.clock)
        return True
