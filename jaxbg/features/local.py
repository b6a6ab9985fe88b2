"""Pless et al.'s measurements: each is a tuple of levels or of their derivatives."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jax import Array

from jaxbg._base import filters
from jaxbg._base.frames import brightness
from jaxbg._base.parts import static
from jaxbg.features.base import Features

# Farid and Simoncelli's prefilter and derivative, from the left edge to the centre.
_HALF_FILTERS = {
    "3-tap": ((0.223755, 0.552490), (-0.453014, 0)),
    "5-tap-1997": ((0.036420, 0.248972, 0.429217), (-0.108415, -0.280353, 0)),
    "5-tap": ((0.037659, 0.249153, 0.426375), (-0.109604, -0.276691, 0)),
    "7-tap": ((0.004711, 0.069321, 0.245410, 0.361117), (-0.018708, -0.125376, -0.193091, 0)),
}


class _Pointwise(Features):
    @property
    def reach(self) -> int:
        return 0


class Colour(_Pointwise):
    """(R, G, B), or (I,) for grey video."""

    grey: bool = static(False, "measure only the brightness of colour video")

    @property
    def sees_colour(self) -> bool:
        return not self.grey

    def measure(self, frames: Sequence[Array]) -> tuple[Array, ...]:
        return (brightness(frames[-1]),) if self.grey else tuple(frames[-1])


class Jet(NamedTuple):
    """Brightness, and how it changes in a pixel to the right, a pixel down and a frame."""

    level: Array
    x: Array
    y: Array
    t: Array


class Derivatives(Features):
    """(I, Ix, Iy, It) from matched filters on all three axes, centred on a delayed frame."""

    filters: str = static("3-tap", "Farid and Simoncelli's set", choices=tuple(_HALF_FILTERS))
    blur: int = static(0, "radius of a binomial blur before the filters, px", low=0, high=32)

    @property
    def history(self) -> int:
        return 2 * self.delay + 1

    @property
    def delay(self) -> int:
        return len(_HALF_FILTERS[self.filters][0]) - 1

    @property
    def sees_colour(self) -> bool:
        return False

    @property
    def reach(self) -> int:
        return self.delay + self.blur

    @property
    def taps(self) -> tuple[list[float], list[float]]:
        """The prefilter and the derivative, scaled to be exact on a constant and on a ramp."""
        smooth, differ = map(np.array, _HALF_FILTERS[self.filters])
        smooth, differ = np.r_[smooth, smooth[-2::-1]], np.r_[differ, -differ[-2::-1]]
        return list(smooth / smooth.sum()), list(differ / (differ @ np.arange(self.history)))

    def measure(self, frames: Sequence[Array]) -> Jet:
        levels = [brightness(frame) for frame in frames]
        smooth, differ = self.taps
        still, change = (
            sum(
                (float(tap) * level for tap, level in zip(taps, levels, strict=True)), 0 * levels[0]
            )
            for taps in (smooth, differ)
        )
        level, still, change = (
            filters.blur(plane, self.blur) for plane in (levels[self.delay], still, change)
        )
        return Jet(
            level,
            filters.separable(still, smooth, differ),
            filters.separable(still, differ, smooth),
            filters.separable(change, smooth, smooth),
        )


class RecentLevels(_Pointwise):
    """(I(t − p), …, I(t − 1), I(t)): the brightness now, after that of the last p frames."""

    order: int = static(4, "p: how many earlier frames", low=1, high=16)

    @property
    def history(self) -> int:
        return self.order + 1

    @property
    def sees_colour(self) -> bool:
        return False

    def measure(self, frames: Sequence[Array]) -> tuple[Array, ...]:
        return tuple(brightness(frame) for frame in frames)


class TwoPictures(_Pointwise):
    """The previous frame and the current one, each (channels, H, W)."""

    @property
    def history(self) -> int:
        return 2

    def measure(self, frames: Sequence[Array]) -> tuple[Array, Array]:
        return frames[0], frames[1]
