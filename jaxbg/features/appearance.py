"""Measurements of which only one changes with the light, and motion to go with them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbg._base import filters
from jaxbg._base.frames import brightness, require_grey_or_rgb
from jaxbg._base.xla import materialised
from jaxbg.features.base import Features
from jaxbg.features.blocks import Stored
from jaxbg.features.local import Jet

# Added to the brightness, so that ratios stay steady near black.
PEDESTAL = 12.0
# The steepest gradient and strongest colour that are stored. More would tell no more.
_STEEPEST, _STRONGEST = 0.64, 1.0


class Descriptor(NamedTuple):
    """With Y = brightness + `PEDESTAL`: log Y and its gradient, and two opponent colours over Y.

    `sensitivity` is 1 / Y, which turns levels into these units.
    """

    level: Array
    x: Array
    y: Array
    red: Array
    blue: Array
    sensitivity: Array

    @staticmethod
    def stored() -> tuple[Stored, ...]:
        slope, tint = _STEEPEST**0.5, _STRONGEST**0.5
        return (
            Stored("level", 9, 1 / 160, 2.48),
            *(Stored(name, 5, slope / 15, -slope, as_root=True) for name in ("x", "y")),
            *(Stored(name, 6, tint / 31, -tint, as_root=True) for name in ("red", "blue")),
        )

    def colour(self) -> tuple[Array, Array, Array]:
        """Back to R, G and B."""
        lifted = jnp.exp(self.level)
        middle = lifted * (1 - self.blue / 3) - PEDESTAL
        half = lifted * self.red / 2
        return middle + half, middle - half, middle + lifted * self.blue


class Appearance(Features):
    """One `Descriptor`. `is_grey` is there, as None, only for video with one channel."""

    def measure(self, frames: Sequence[Array]) -> dict[str, Any]:
        picture = frames[-1]
        require_grey_or_rgb(len(picture), self)
        lifted = materialised(brightness(picture)) + PEDESTAL
        level, sensitivity = jnp.log(lifted), 1 / lifted
        r, g, b = picture if len(picture) == 3 else (picture[0],) * 3
        tints = (r - g) * sensitivity, (b - (r + g) / 2) * sensitivity
        x, y = (_within(_STEEPEST, slope) for slope in filters.gradient(level))
        red, blue = (_within(_STRONGEST, tint) for tint in tints)
        descriptor = Descriptor(level, x, y, red, blue, sensitivity)
        return {"descriptor": descriptor, **({} if len(picture) == 3 else {"is_grey": None})}


def _within(limit: float, plane: Array) -> Array:
    return materialised(jnp.clip(plane, -limit, limit))


class WithMotion(Features):
    """A pair: the measurement of `still`, and a `Jet` of the last two frames at half the size."""

    still: Features

    @property
    def history(self) -> int:
        return max(2, self.still.history)

    def measure(self, frames: Sequence[Array]) -> tuple[Any, Jet]:
        before, now = (filters.shrink(brightness(frame), 2) for frame in frames[-2:])
        middle = (before + now) / 2
        jet = Jet(middle, *filters.differences(middle), now - before)
        return self.still.measure(frames[-self.still.history :]), jet
