"""Measurements that carry their uncertainty: the diagonal blocks of Mittal and Paragios's Eq. 9.

A block's `stored` fields are all that a window keeps of it. Its other fields are settings, which
are applied when a sample is compared, so that a change or a gradient reaches every sample.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbg._base.exporting import exportable

# Eq. 8 is singular at black.
DARKEST_SUM = 12.0
# The fastest motion that the miss bound's uniform foreground has, in pixels a frame.
FOREGROUND_SPEED = 4.0


@exportable
class Normal(NamedTuple):
    """One or two means, and the covariance as (xx,) or (xx, xy, yy)."""

    mean: tuple[Array, ...]
    covariance: tuple[Array, ...]


class Stored(NamedTuple):
    """A field kept as an integer of `bits` bits that counts `step`s up from `low`.

    With `as_root`, it counts the value's signed square root, which keeps small values precise.
    """

    name: str
    bits: int
    step: float
    low: float = 0.0
    as_root: bool = False


class Chroma(NamedTuple):
    """Normalised colour (Eq. 8) as 255·r and 255·g, so that it shares intensity's scale."""

    red: Array
    green: Array
    blue: Array
    noise: Array

    @staticmethod
    def stored() -> tuple[Stored, ...]:
        return tuple(Stored(name, 10, 1 / 4) for name in ("red", "green", "blue"))

    def normal(self) -> Normal:
        total = self.red + self.green + self.blue
        # Lifting every channel alike makes black a neutral colour.
        lift = jnp.maximum(DARKEST_SUM - total, 0) / 3
        reciprocal = 1 / jnp.maximum(total, DARKEST_SUM)
        r, g = (self.red + lift) * reciprocal, (self.green + lift) * reciprocal
        scale = (255 * self.noise * reciprocal) ** 2
        covariance = (1 + r * (3 * r - 2), 3 * r * g - r - g, 1 + g * (3 * g - 2))
        return Normal((255 * r, 255 * g), tuple(scale * entry for entry in covariance))

    def anywhere(self, unit: Array) -> Chroma:
        """A uniform foreground's measurement, from five planes of uniform draws in [0, 1]."""
        return self._replace(red=255 * unit[0], green=255 * unit[1], blue=255 * unit[2])


class Intensity(NamedTuple):
    """Brightness. Its variance is the sensor's, plus what a small shift does on a slope."""

    level: Array
    slope: Array
    sensor_variance: Array
    sway: Array

    @staticmethod
    def stored() -> tuple[Stored, ...]:
        return Stored("level", 19, 1 / 1536), Stored("slope", 12, 1 / 16)

    def normal(self) -> Normal:
        return Normal((self.level,), (self.sensor_variance + (self.sway * self.slope) ** 2,))

    def anywhere(self, unit: Array) -> Intensity:
        return self._replace(level=85 * (unit[0] + unit[1] + unit[2]))


class Motion(NamedTuple):
    """Optical flow. Fourth roots of the variances keep small ones precise in ten bits."""

    u: Array
    v: Array
    root_u: Array
    root_v: Array
    correlation: Array

    @staticmethod
    def stored() -> tuple[Stored, ...]:
        return (
            *(Stored(name, 15, 1 / 256, -64) for name in ("u", "v")),
            *(Stored(name, 10, 1 / 256, 1 / 32) for name in ("root_u", "root_v")),
            Stored("correlation", 11, 1 / 1024, -1023.5 / 1024),
        )

    def normal(self) -> Normal:
        across, down = self.root_u**2, self.root_v**2
        return Normal((self.u, self.v), (across**2, self.correlation * across * down, down**2))

    def anywhere(self, unit: Array) -> Motion:
        u, v = FOREGROUND_SPEED * (2 * unit[3:] - 1)
        return self._replace(u=u, v=v)


class Edges(NamedTuple):
    """The brightness gradient. A small shift changes it in proportion to the curvature."""

    x: Array
    y: Array
    curvature: Array
    sensor_variance: Array
    sway: Array

    @staticmethod
    def stored() -> tuple[Stored, ...]:
        return (
            Stored("x", 11, 1 / 8, -128),
            Stored("y", 11, 1 / 8, -128),
            Stored("curvature", 9, 1 / 4),
        )

    def normal(self) -> Normal:
        variance = self.sensor_variance + (self.sway * self.curvature) ** 2
        return Normal((self.x, self.y), (variance, jnp.zeros_like(variance), variance))

    def anywhere(self, unit: Array) -> Edges:
        # An object's edges are taken to be no more telling than the frame's own.
        return self


type Block = Chroma | Intensity | Motion | Edges
