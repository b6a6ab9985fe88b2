"""The ways in which a track can show that it is an object, and that it moves.

Each proof gives the time from which the track counts, or None. One that fails for a known reason
leaves it in the case's `doubt`.
"""

import itertools
import math
from collections import deque

from jaxbg.io.events.boxes import Box, around
from jaxbg.io.events.motion import paths
from jaxbg.io.events.motion.cases import STRIDES, Case, Doubt, Mark
from jaxbg.io.events.motion.looks import Album, Look
from jaxbg.io.events.motion.tracks import Track
from jaxbg.io.reading.recording import Frame

# Little that sways goes one way for the first of these many seconds, and nothing for the second.
_STEADY_SECONDS, _SURE_SECONDS = 1.5, 3.5
# Nor does it go this many of its own lengths.
_FAR = 4
# This many sightings do not line up by chance.
_LONG_PATH = 8
# A box's edges wander by chance by up to this share of the frame's short side, or these pixels.
_JITTER, _LEAST_JITTER = 1 / 80, 2.5
# An object that keeps to no path must cover the first of these shares of the frame. One that
# covers the second is too bulky to be a branch, and the third is a change of the whole view.
_PLAIN, _BULKY, _VIEW = 0.002, 0.01, 0.4
# This many new marks at once make the whole frame restless.
_CROWD = 8
# Pictures are slow to compare, so a slow track that they spoke against waits for its next turn.
_SECOND_LOOK_SECONDS = 0.9


class Proofs:
    """Holds what all of one recording's proofs look at: the latest frames and the latest births."""

    def __init__(self, frame: Frame) -> None:
        self.album = Album(frame)
        self.frame = self.previous = frame
        self.jitter = max(_JITTER * min(frame.size), _LEAST_JITTER)
        self._longest = min(frame.size) / 4
        self._area = math.prod(frame.size)
        self._births: deque[tuple[float, int]] = deque(maxlen=4 * _CROWD)

    def open(self, track: Track) -> Case:
        self._births.append((track.born, track.box.area))
        earlier, before = self.album.before(track.born - 1.2), self.album.before(track.born)
        may_be_glimpsed = _PLAIN <= track.box.area / self._area < _VIEW
        return Case(track, track.born, (earlier, before), self.frame if may_be_glimpsed else None)

    def travels(self, case: Case) -> float | None:
        """Quick objects go further than their own length within moments, at a steady pace."""
        track, box = case.track, case.track.box
        # Among many marks like it, a few will line up by chance.
        has_rivals = not case.has_travelled and self._rivals(track.seen - 0.3, box.area) > _CROWD
        if has_rivals and track.count < _LONG_PATH:
            return None
        latest = list(itertools.islice(reversed(track.trail), 5))[::-1]
        for recent in (track.since(track.seen - 1.5), track.since(track.seen - 0.6), latest):
            path = max(recent, latest, key=len)
            is_clear = len(path) > 2 and abs(box.centre - path[0].box.centre) >= 3 * self.jitter
            if is_clear and (lengths := paths.lengths_travelled(path, self._longest)):
                break
        else:
            return None
        since = path[0].at.clock
        if lengths >= _FAR and len(path) >= _LONG_PATH:
            return since
        if has_rivals:
            return None
        if lengths >= _FAR and len(path) >= 5:
            return since
        has_leapt = abs(box.centre - latest[-2].box.centre) > self.jitter
        before = self.previous if has_leapt else self.album.at(since)
        if self.album.look(box, before, self.frame).is_unchanged():
            self._doubt(case, Doubt.LIGHT)
            return None
        is_bulky = box.area > max(box.width * box.height / 2, _BULKY * self._area)
        if not is_bulky and self._sways(case, box, path[0].box, self.frame):
            self._doubt(case, Doubt.SWAY)
            return None
        return since

    def creeps(self, case: Case) -> float | None:
        """Slow objects shift, grow or shrink for seconds on end."""
        for stride in STRIDES:
            marks = list(case.marks)[::-stride][4::-1]
            if len(marks) < 5:
                break
            first, last = marks[0], marks[-1]
            seconds = last.clock - first.clock
            if seconds < _STEADY_SECONDS and not case.has_counted:
                continue
            if not paths.is_gradual([mark.edges for mark in marks], self.jitter):
                continue
            # A mask also shrinks while the detector learns a lamp, a ghost or a clock's digit.
            has_shrunk = last.area < 0.7 * first.area
            is_clear = math.dist(first.edges, last.edges) >= 3 * self.jitter
            has_left = is_clear and seconds >= _STEADY_SECONDS and not first.box.overlaps(last.box)
            if (has_left or (case.has_travelled and case.proved >= first.clock)) and not has_shrunk:
                return first.clock
            if 0 < last.clock - case.doubted < _SECOND_LOOK_SECONDS:
                continue
            is_sure = seconds >= _SURE_SECONDS and is_clear and not has_shrunk
            if sum(self.between(*step).is_unchanged() for step in itertools.pairwise(marks)) > 1:
                self._doubt(case, Doubt.LIGHT)
            elif not is_sure and self._sways(case, case.track.box, first.box, self.frame):
                self._doubt(case, Doubt.SWAY)
            else:
                return first.clock
        return None

    def swells(self, case: Case) -> float | None:
        """The detector learns a faint rim as it grows, so the box may hide a slow approach."""
        if case.has_travelled or self.frame.at.clock - case.examined < _SECOND_LOOK_SECONDS:
            return None
        case.examined = self.frame.at.clock
        for ticks in (2 * STRIDES[-2], 2 * STRIDES[-1] - 2):
            marks = list(case.marks)[::-ticks][2::-1]
            if len(marks) < 3 or marks[0].area < _PLAIN * self._area:
                break
            look = self.between(marks[0], marks[2])
            whole = look.change(plainly=True) if abs(look.gain - 1) < 0.05 else 0
            halves = (self.between(*step).change() for step in itertools.pairwise(marks))
            is_gradual = whole and all(0.3 < half / whole < 0.75 for half in halves)
            if is_gradual and self._look_back(case, case.track.box, self.frame).is_new():
                return marks[0].clock
        return None

    def roams(self, case: Case) -> float | None:
        """An object need keep to no path at all, if it is plainly new to the place."""
        marks, box = list(case.marks)[-4:], case.track.box
        if len(marks) < 4 or min(mark.area for mark in marks) < _PLAIN * self._area:
            return None
        steps = list(itertools.pairwise(marks))
        if not all(paths.differ(a.edges, b.edges, 2 * self.jitter) for a, b in steps):
            return None
        # A lamp that warms up spreads about its centre.
        shifted = sum(abs(b.box.centre - a.box.centre) for a, b in steps)
        if 4 * shifted < sum(math.dist(a.edges, b.edges) for a, b in steps):
            return None
        reach = abs(box.centre - marks[0].box.centre)
        if not self._look_back(case, box, self.frame, reach).is_new():
            return None
        return None if any(self.between(*step).is_unchanged() for step in steps) else marks[0].clock

    def is_glimpsed(self, case: Case, frame: Frame) -> bool:
        """An object may come between two frames, and be gone or at rest before it is followed."""
        track = case.track
        first, last = track.origin.box, track.box
        has_leapt = abs(last.centre - first.centre) > min(first.width, first.height)
        is_pair = track.count == 2 and has_leapt and 1 / 3 < last.area / first.area < 3
        if not (is_pair or track.origin.is_time_lapse):
            return False
        if self._look_back(case, first, frame).is_unchanged():
            self._doubt(case, Doubt.LIGHT)
        elif self._sways(case, first, first, frame):
            self._doubt(case, Doubt.SWAY)
        else:
            return True
        return False

    def has_vanished(self, track: Track) -> bool:
        """What had stopped may also leave between two frames."""
        look = self.album.look(track.box, self.album.at(track.seen), self.frame)
        return track.trail[-1].is_time_lapse and look.has_changed(plainly=True)

    def between(self, first: Mark, second: Mark) -> Look:
        before, after = self.album.at(first.clock), self.album.at(second.clock)
        return self.album.look(around([first.box, second.box]), before, after)

    def _sways(self, case: Case, box: Box, start: Box, frame: Frame) -> bool:
        """Whether a box shows only what was near it before, in a place that was not at rest."""
        if case.has_travelled:
            return False
        look = self._look_back(case, box, frame, abs(box.centre - start.centre))
        if look.is_blank or look.is_new():
            return False
        is_crowded = self._rivals(case.track.born, 0) > _CROWD / 2
        return is_crowded or self.album.look(box, *case.backdrops).widened().has_changed()

    def _look_back(self, case: Case, box: Box, frame: Frame, reach: float = 0) -> Look:
        return self.album.look(box, case.backdrops[1], frame, reach)

    def _rivals(self, clock: float, area: int) -> int:
        """How many tracks began around that time or since, and were not far below that area."""
        sizes = [size for born, size in self._births if born > clock - _STEADY_SECONDS]
        if len(sizes) == self._births.maxlen and area < _BULKY * self._area:
            return len(sizes)  # There were more than are remembered.
        return sum(3 * size > area for size in sizes)

    def _doubt(self, case: Case, doubt: Doubt) -> None:
        case.doubt, case.doubted = doubt, self.frame.at.clock
