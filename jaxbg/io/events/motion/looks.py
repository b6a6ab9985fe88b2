"""What the pictures say about a box: masks alone cannot tell light from things."""

import bisect
import math
from collections import deque
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from jaxbg.io.events.boxes import Box
from jaxbg.io.events.motion.bearings import Bearings, Pose, mapped, renewed
from jaxbg.io.images import size_of, white
from jaxbg.io.reading.recording import Frame

# Pictures are kept at about this short side, and a box is looked at in about this many samples.
_KEPT_SIDE, _SAMPLES = 240, 64
# An edge has come or gone if it stands this many levels over this many times the noise.
_FAINTEST, _OVER_NOISE = 3.5, 6.0
# An edge of this many levels is plain, however much else is changing.
_PLAIN = 14.0
# A smooth change of light leaves less than this share of itself as edges.
_SHARP = 0.2
# What sways is looked for within this share of the frame's short side.
_SWAY = 0.06
# Colours closer than this many levels are grey.
_GREY = 6.0
# Added to the levels, so that ratios stay steady near black.
_PEDESTAL = 12


class Look(NamedTuple):
    """One place in two pictures, as (2, channels, H, W) levels, and the box within it."""

    pair: np.ndarray
    inside: tuple[slice, ...]
    sway: int
    """How many of these pixels the scenery may have shifted."""

    @property
    def is_blank(self) -> bool:
        """Whether there is nothing to go by."""
        return bool((self.pair == self.pair[..., :1, :1]).all())

    @property
    def gain(self) -> float:
        """How many times brighter most of the place has become."""
        before, after = self.pair[..., ::2, ::2] + _PEDESTAL
        return float(np.median(after / before))

    def widened(self) -> Look:
        """With the box's surroundings taken in."""
        return self._replace(inside=(slice(None), slice(None)))

    def is_unchanged(self) -> bool:
        """Whether the pictures show that nothing moved."""
        return not (self.has_changed() or self.is_blank)

    def has_changed(self, plainly: bool = False) -> bool:
        """With `plainly`, the change must be strong as well as above the noise."""
        return self.change(plainly) > 0

    def change(self, plainly: bool = False) -> float:
        """The strongest edge that came or went in the box, or 0 if noise or light explains it."""
        before, after = lifted = self.pair + _PEDESTAL
        light = _mean(lifted, max(5, min(before.shape[1:]) // 3))
        edges = (after / light[1] - before / light[0]) * light.min(0)
        edges, whole = np.abs(_mean(np.stack([edges, after - before]), 3)).max(1)
        quiet = np.partition(edges, rank := int(0.3 * edges.size), None)[rank]
        least = (max if plainly else min)(_FAINTEST + _OVER_NOISE * quiet, _PLAIN)
        peak = float(edges[self.inside].max())
        return peak if peak > max(least, _SHARP * whole[self.inside].max()) else 0

    def is_new(self) -> bool:
        """Whether the box holds colours that were nowhere near it, unlike scenery that sways."""
        # Fine texture holds every colour, so both are blurred to the scale of the box.
        before, after = _mean(self.pair, max(3, min(self.pair[0, 0][self.inside].shape) // 4))
        before *= self.gain
        after, change = after[:, *self.inside], np.abs(after - before)[:, *self.inside].max()
        # The greatest of the negated levels gives the least.
        nearby = np.stack([before, -before])
        for axis, span in zip((2, 3), self.inside, strict=True):
            nearby = _greatest(nearby, span, self.sway, axis)
        beyond = np.maximum(after - nearby[0], -nearby[1] - after).max(0)
        return bool(np.mean(beyond > max(_FAINTEST, _SHARP * change)) > 0.1)

    def is_white(self) -> bool:
        """Whether the box ends up holding something pale that is brighter than its surroundings."""
        levels = self.pair[1].mean(0)
        lead = levels[self.inside] - np.median(levels)
        if lead.max() + lead.min() <= 0:
            return False
        colour = self.pair[1][:, *self.inside][:, lead >= lead.max() / 2].mean(1)
        return bool(np.ptp(colour) < 0.15 * colour.mean())

    def is_grey(self) -> bool:
        return bool(np.ptp(self.pair[1], 0).mean() < _GREY)


def _mean(pictures: np.ndarray, side: int) -> np.ndarray:
    return ndimage.uniform_filter(pictures, side | 1, mode="nearest", axes=(-2, -1))


def _greatest(values: np.ndarray, span: slice, radius: int, axis: int) -> np.ndarray:
    """The greatest value within `radius` of each place in a span of one axis.

    The window is built by doubling, which on small pictures is quicker than SciPy's filter.
    """
    start, stop, _ = span.indices(values.shape[axis])
    wider = np.arange(start - radius, stop + radius)
    values, covered = values.swapaxes(axis, 0).take(wider, 0, mode="clip"), 1
    while shift := min(covered, 2 * radius + 1 - covered):
        values, covered = np.maximum(values[shift:], values[:-shift]), covered + shift
    return values.swapaxes(axis, 0)


def _padded(span: slice, margin: int, stride: int, from_zero: bool) -> tuple[slice, slice]:
    """Every `stride`th place of a span and its margins, and where the span is among those."""
    ahead = min(margin, span.start // stride) if from_zero else margin
    length = math.ceil((span.stop - span.start) / stride)
    outer = slice(span.start - ahead * stride, span.stop + margin * stride, stride)
    return outer, slice(ahead, ahead + length)


def _levels(pixels: np.ndarray) -> np.ndarray:
    return np.atleast_3d(pixels) * np.float32(255 / white(pixels.dtype))


class Picture(NamedTuple):
    pixels: np.ndarray
    pose: Pose


class Album:
    """Small copies of some recent frames. Boxes are in the coordinates of its `bearings`."""

    def __init__(self, frame: Frame) -> None:
        self.size, self.bearings = frame.size, Bearings()
        self._stride = max(1, min(frame.pixels.shape[:2]) // _KEPT_SIDE)
        self._clocks: deque[float] = deque()
        self._pictures: deque[Picture] = deque()

    def keep(self, frame: Frame, since: float) -> None:
        """Add a frame, and drop those that are not needed to look at the time before `since`."""
        self._clocks.append(frame.at.clock)
        pixels, pose = self._small(frame)
        self._pictures.append(Picture(pixels.copy(), pose))
        while len(self._clocks) > 4 and self._clocks[3] < since:
            self._clocks.popleft()
            self._pictures.popleft()

    def renew_bearings(self, previous: Frame) -> None:
        back = self.bearings.renew(previous)
        self._pictures = deque(Picture(pixels, renewed(at, back)) for pixels, at in self._pictures)

    def at(self, clock: float) -> Picture:
        """The last picture kept by that time, or else the first."""
        return self._pictures[max(bisect.bisect(self._clocks, clock) - 1, 0)]

    def before(self, clock: float) -> Picture:
        return self.at(math.nextafter(clock, -math.inf))

    def look(
        self, box: Box, before: Picture | Frame, after: Picture | Frame, reach: float = 0
    ) -> Look:
        """A box and its surroundings. `reach` is how far it has come, in source pixels."""
        before, after = (self._small(x) if isinstance(x, Frame) else x for x in (before, after))
        rows, columns = box.within(self.size, size_of(after.pixels))
        stride = 1 + max(rows.stop - rows.start, columns.stop - columns.start) // _SAMPLES
        share = min(max(reach / min(self.size), _SWAY), 3 * _SWAY)
        sway = math.ceil(share * min(after.pixels.shape[:2]) / stride)
        is_fixed = before.pose is None and after.pose is None
        spans = (_padded(span, sway + 2, stride, is_fixed) for span in (rows, columns))
        outer, inner = zip(*spans, strict=True)
        if is_fixed:
            crops = np.array([_levels(picture.pixels[outer]) for picture in (before, after)])
        else:
            crops = np.array([self._aligned(picture, outer) for picture in (before, after)])
            # What only one of them shows is not known to have changed.
            crops = np.where(np.isnan(crops), crops[::-1], crops)
        pair = np.ascontiguousarray(np.moveaxis(crops, 3, 1), np.float32)
        pair[~np.isfinite(pair)] = 0
        return Look(pair.clip(0), inner, sway)

    def _aligned(self, picture: Picture, spans: tuple[slice, ...]) -> np.ndarray:
        """Levels at these rows and columns of the scene, which are NaN outside the picture."""
        y, x = np.mgrid[spans].astype(float)
        if picture.pose is not None:
            scale = np.append(np.divide(self.size, size_of(picture.pixels)), 1)
            x, y = mapped(picture.pose * scale / scale[:, None], x, y)
        planes = np.moveaxis(_levels(picture.pixels), 2, 0)
        return np.dstack([ndimage.map_coordinates(p, [y, x], order=1, cval=np.nan) for p in planes])

    def _small(self, frame: Frame) -> Picture:
        return Picture(frame.preview(self._stride), self.bearings.of(frame))
