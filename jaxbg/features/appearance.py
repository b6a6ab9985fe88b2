"""Measurements of which only one changes with the light, and motion to go with them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbg._base import filters
from jaxbg._base.frames import brightness
from jaxbg._base.xla import materialised
from jaxbg.features.base import Features
from jaxbg.features.blocks import Stored
from jaxbg.features.local import Jet

# Added to the brightness, so that ratios stay steady near black.
PEDESTAL = 12.0
# Ratios are clipped to what six bits hold. Larger ones are telling enough as they are.
_STEP = 1 / 32
_LIMIT = 31 * _STEP
# The mean tint at which a frame counts as half grey.
_HALF_GREY = 0.01
# The mean brightness at which it counts as half dark.
_HALF_DARK = 90.0


class Descriptor(NamedTuple):
    """With Y = brightness + `PEDESTAL`: log Y and its gradient, and two opponent colours over Y.

    `sensitivity` is 1 / Y, which turns levels into these units. `greyness` and `darkness` describe
    the whole frame, each from 0 to 1.
    """

    level: Array
    x: Array
    y: Array
    red: Array
    blue: Array
    sensitivity: Array
    greyness: Array
    darkness: Array

    @staticmethod
    def stored() -> tuple[Stored, ...]:
        ratios = (Stored(name, 6, _STEP, -_LIMIT) for name in ("x", "y", "red", "blue"))
        return Stored("level", 7, 1 / 40, 2.48), *ratios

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
        lifted = brightness(picture) + PEDESTAL
        level, sensitivity = jnp.log(lifted), 1 / lifted
        r, g, b = picture if len(picture) == 3 else (picture[0],) * 3
        ratios = (*filters.gradient(level), (r - g) * sensitivity, (b - (r + g) / 2) * sensitivity)
        x, y, red, blue = (materialised(jnp.clip(each, -_LIMIT, _LIMIT)) for each in ratios)
        tint = (jnp.abs(red[::8, ::8]) + jnp.abs(blue[::8, ::8])).mean()
        greyness = 1 / (1 + (tint / _HALF_GREY) ** 2)
        darkness = 1 / (1 + ((lifted[::8, ::8].mean() - PEDESTAL) / _HALF_DARK) ** 8)
        descriptor = Descriptor(level, x, y, red, blue, sensitivity, greyness, darkness)
        return {"descriptor": descriptor, **({} if len(picture) == 3 else {"is_grey": None})}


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
