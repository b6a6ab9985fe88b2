"""Telling that a decoded frame shows nothing new, before the cost of converting it."""

from collections.abc import Sequence

import numpy as np

# No more than this many frames in a row are called repeats, so that what is faint is still seen.
_LONGEST = 7
# Planes are compared at about this short side.
_SIDE = 360
# A pixel has changed by this many times the mean difference, which is kept within these levels.
_OVER_NOISE, _BOUNDS = 5.0, (5, 12)
# So many pixels apart, a first look tells most busy frames.
_GLANCE = 4
# After this many frames without a repeat, only one in as many is compared.
_BUSY = 8


class Lull:
    """Compares each frame with the last one that was not a repeat."""

    def __init__(self) -> None:
        self._planes: Sequence[np.ndarray] = ()
        self._samples: list[np.ndarray] | None = None
        self._repeats = self._changes = 0

    def is_repeat(self, planes: Sequence[np.ndarray]) -> bool:
        """`planes` are the decoder's own uint8 ones, with the brightness first."""
        is_alike = [p.shape for p in planes] == [p.shape for p in self._planes]
        is_due = self._repeats < _LONGEST and (self._changes < _BUSY or self._changes % _BUSY == 0)
        if planes and is_alike and is_due and not self._differs(planes):
            self._repeats, self._changes = self._repeats + 1, 0
            return True
        self._changes += 1
        self._planes, self._samples, self._repeats = planes, None, 0
        return False

    def _differs(self, planes: Sequence[np.ndarray]) -> bool:
        step = max(1, min(planes[0].shape) // _SIDE)
        sparse = np.s_[:: _GLANCE * step, :: _GLANCE * step]
        gap = _gap(planes[0][sparse], self._planes[0][sparse])
        least = round(np.clip(_OVER_NOISE * gap.mean(), *_BOUNDS))
        if _has_pair(gap > least):
            return True
        self._samples = self._samples or [p[::step, ::step].copy() for p in self._planes]
        pairs = zip(planes, self._samples, strict=True)
        return any(_has_pair(_gap(now[::step, ::step], then) > least) for now, then in pairs)


def _gap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    first = np.ascontiguousarray(first)
    return np.maximum(first, second) - np.minimum(first, second)


def _has_pair(changed: np.ndarray) -> bool:
    """Noise changes a pixel here and there, but seldom two that touch."""
    return bool((changed[1:] & changed[:-1]).any() or (changed[:, 1:] & changed[:, :-1]).any())
