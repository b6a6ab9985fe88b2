"""Snow, rain and insects near the lens: small, pale and quick, and either many or erratic."""

import itertools
import math
import statistics
from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxbg.io.events.motion.looks import Album
from jaxbg.io.events.motion.tracks import Sighting, Track
from jaxbg.io.reading.recording import Frame

# A speck covers less than this share of the frame.
_SMALL = 0.015
# Each second it goes further than this many of its own widths, and this share of the frame.
_WIDTHS, _SHARE = 4.5, 0.15
# An insect near the lens goes further than this share of the frame.
_INSECT_SHARE = 0.4
# A flurry is this many other specks within these many seconds.
_FLURRY, _SECONDS = 4, 10.0
# They scatter about any line by this share of the frame.
_SCATTER = 0.1
_REMEMBERED = 64


class _Speck(NamedTuple):
    clock: float
    start: complex
    track: Track
    heading: complex
    area: int
    is_white: bool
    in_infrared: bool


class Specks:
    """Remembers the latest specks, to tell a flurry from a lone bird or a running animal."""

    WAIT = 2.0
    """The seconds for which a speck is watched before it is believed."""

    def __init__(self, album: Album) -> None:
        self._album, self._size = album, album.size
        self._seen: OrderedDict[int, _Speck] = OrderedDict()

    def note(self, track: Track, path: Sequence[Sighting], frame: Frame) -> bool:
        """Whether a track that has taken this path is a speck. If so, it is remembered."""
        if not self._is_small(path):
            return False
        known, flurry = self._seen.pop(track.number, None), self._flurry(track.seen)
        # Among many flakes, a track may hop from one to the next and so seem slow.
        area, is_quick = _area(path), self._is_quick(path)
        is_flake_sized = _is_like(area, flurry)
        if not (known or is_flake_sized or is_quick):
            return False
        look = self._album.look(path[-1].box, frame, frame)
        is_white = (known and known.is_white) or look.is_white()
        if not (is_white or is_flake_sized):
            return False
        start, end = path[0].box.centre, path[-1].box.centre
        heading = _unit(end - start) if is_quick and _straightness(path) > 0.95 else 0
        self._seen[track.number] = _Speck(
            path[0].at.clock, start, track, heading, area, is_white, look.is_grey()
        )
        if len(self._seen) > _REMEMBERED:
            self._seen.popitem(last=False)
        return True

    def abound(self, clock: float) -> bool:
        return bool(self._flurry(clock))

    def may_include(self, track: Track) -> bool:
        """Whether there is a flurry, and the track's latest box is no larger than its flakes."""
        return _is_like(track.box.area, self._flurry(track.seen))

    def explain(self, track: Track, is_due: bool) -> bool:
        """Whether a speck is weather or an insect. Until it `is_due`, False means not yet."""
        if (speck := self._seen.get(track.number)) is None:
            return True  # So many came after it that it is forgotten.
        path = track.since(min(speck.clock, track.seen))
        whole = path[-1].box.centre - path[0].box.centre
        flurry = self._flurry(speck.clock, but=speck)
        headings = [other.heading for other in flurry if other.heading]
        wind = sum(headings) / max(len(headings), _FLURRY)
        # A flock of gulls is pale too, but it does not fall.
        is_carried = (_unit(whole) * wind.conjugate()).real > 0.7 and self._is_quick(path)
        if is_carried and speck.is_white and (speck.in_infrared or wind.imag > 0.5):
            return True
        if not (is_due and self._is_small(path)):
            return False
        flutters = speck.in_infrared and self._is_quick(path, _INSECT_SHARE)
        flutters &= not path[0].is_time_lapse
        is_lasting = len(path) > 2 and (
            track.seen - speck.clock >= 1 or abs(whole) > self._size[0] / 2
        )
        if _is_like(speck.area, flurry):
            # A path that hops between flakes may run straight for a few frames.
            return not (is_lasting and len(path) >= 10 and _straightness(path) >= 0.85)
        if flurry or flutters:
            return not (is_lasting and _straightness(path) >= (0.95 if flutters else 0.6))
        return False

    def _is_small(self, path: Sequence[Sighting]) -> bool:
        return _area(path) < _SMALL * math.prod(self._size)

    def _is_quick(self, path: Sequence[Sighting], share: float = _SHARE) -> bool:
        speed = max(_WIDTHS * math.sqrt(_area(path)), share * min(self._size))
        return _walked(path) >= speed * (path[-1].at.clock - path[0].at.clock)

    def _flurry(self, clock: float, but: _Speck | None = None) -> list[_Speck]:
        """The recent specks, if they are many and all over the frame. Vehicles keep to a road."""
        recent = (speck for speck in self._seen.values() if speck.clock > clock - _SECONDS)
        specks = [speck for speck in recent if speck.is_white and speck is not but]
        if len(specks) < _FLURRY:
            return []
        places = np.array([(speck.start, speck.track.box.centre) for speck in specks]).ravel()
        places -= places.mean()
        across_the_line = (np.mean(np.abs(places) ** 2) - abs(np.mean(places**2))) / 2
        return specks if across_the_line > (_SCATTER * min(self._size)) ** 2 else []


def _is_like(area: int, flurry: Sequence[_Speck]) -> bool:
    return bool(flurry) and area < 2.5 * statistics.median(speck.area for speck in flurry)


def _area(path: Sequence[Sighting]) -> int:
    """Less than the median, because specks often touch."""
    return sorted(sighting.box.area for sighting in path)[len(path) // 3]


def _walked(path: Sequence[Sighting]) -> float:
    """The length of a path, in few enough steps that the boxes' own jitter adds little."""
    places = [each.box.centre for each in [*path[: -1 : 1 + len(path) // 12], path[-1]]]
    return sum(abs(after - before) for before, after in itertools.pairwise(places))


def _straightness(path: Sequence[Sighting]) -> float:
    return abs(path[-1].box.centre - path[0].box.centre) / (_walked(path) + 1e-9)


def _unit(vector: complex) -> complex:
    return vector / abs(vector) if vector else 0
