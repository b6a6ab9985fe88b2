"""Noticing that the camera moves, when the model takes it to be fixed."""

import math
from collections import deque

import numpy as np

from jaxbg.io.images import white
from jaxbg.io.reading.recording import Frame
lazy from jaxbg.features.registration import match_frames

# Nothing is looked at while less than this share of the frame is marked.
_FLOOD = 0.005
# Frames are compared at about this short side, in cells of this side.
_SIDE, _CELL = 120, 8
# A frame is compared with the next, which shows quick motion, and with one this many later.
_LATER = 6
# Seconds between checks. They grow to the second of these while it is only water that moves.
_SOONEST, _LATEST = 0.2, 4.0
# The view has moved if this share of its textured cells changed, and one motion explains this much
# more of them than none does.
_CHANGED, _EXPLAINED = 0.6, 0.25
# Motion is sustained if it is found in this many of the last so many checks.
_FOUND, _CHECKS = 4, 6


class CameraCheck:
    """Takes one recording's frames and masks."""

    def __init__(self) -> None:
        self.has_moved = False
        self._verdicts: deque[bool] = deque(maxlen=_CHECKS)
        self._first: np.ndarray | None = None
        self._since, self._due, self._pause = 0, -math.inf, _SOONEST

    def add(self, frame: Frame, mask: np.ndarray) -> bool:
        """Whether this is the frame that shows that the camera keeps moving."""
        if self._first is None:
            if (
                not self.has_moved
                and frame.at.clock >= self._due
                and mask[::4, ::4].mean() > _FLOOD
            ):
                self._first, self._since = _small(frame), 0
            return False
        self._since += 1
        if self._since not in (1, _LATER):
            return False
        second = _small(frame)
        has_changed = second.shape == self._first.shape and _has_changed(self._first, second)
        is_explained = has_changed and _is_explained(self._first, second)
        if is_explained or self._since == _LATER:
            self._verdicts.append(is_explained)
            self._pause = _SOONEST if is_explained else min(1.5 * self._pause, _LATEST)
            self._first, self._due = None, frame.at.clock + self._pause
            self.has_moved = sum(self._verdicts) >= _FOUND
        return self.has_moved


def _small(frame: Frame) -> np.ndarray:
    """Brightness from 0 to 1. Four samples go into each pixel, or fine texture would flicker."""
    step = max(1, min(frame.pixels.shape[:2]) // (2 * _SIDE))
    pixels = np.atleast_3d(frame.preview(step))
    levels = np.nan_to_num(pixels[..., pixels.shape[2] // 2] / np.float32(white(pixels.dtype)))
    return _means(levels.clip(0, 1), 2 if min(levels.shape) >= 2 * _SIDE else 1)


def _means(plane: np.ndarray, side: int) -> np.ndarray:
    rows, columns = (size // side for size in plane.shape)
    bands = plane[: rows * side, : columns * side].reshape(rows, side, columns * side).mean(1)
    return bands.reshape(rows, columns, side).mean(2)


def _has_changed(first: np.ndarray, second: np.ndarray) -> bool:
    """A quick test, which spares most footage the compiling of the real one."""
    if min(first.shape) < 4 * _CELL:
        return False
    slope, change = (_means(x, _CELL) for x in (np.hypot(*np.gradient(first)), abs(second - first)))
    is_textured = slope > np.median(slope)
    return bool(np.sum(is_textured & (change > slope / 3)) > _CHANGED * is_textured.sum())


def _is_explained(first: np.ndarray, second: np.ndarray) -> bool:
    return not np.array_equal(match_frames(first, second, _EXPLAINED).matrix, np.eye(3))
