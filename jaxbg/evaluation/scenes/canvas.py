"""What scenes are painted with: seeded noise, and shapes given by their signed distance."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.ndimage import map_coordinates
from jax.typing import ArrayLike

Colour = Array | Sequence[float]

_TILE = 1024
_BLUR = 4.0  # texels; wide enough that interpolation does not dull the texture
_LOTS = 4093


class Randomness(NamedTuple):
    """Everything that a seed decides."""

    texture: Array
    lots: Array
    sensor: Array

    @classmethod
    def from_key(cls, key: Array) -> Randomness:
        texture_key, lots_key, sensor_key = jax.random.split(key, 3)
        frequency = jnp.hypot(jnp.fft.fftfreq(_TILE)[:, None], jnp.fft.rfftfreq(_TILE)[None, :])
        white = jnp.fft.rfft2(jax.random.normal(texture_key, (_TILE, _TILE)))
        texture = jnp.fft.irfft2(white * jnp.exp(-2 * (jnp.pi * _BLUR * frequency) ** 2))
        texture = (texture - texture.mean()) / texture.std()
        return cls(texture, jax.random.uniform(lots_key, (_LOTS,)), sensor_key)


class Canvas:
    """One frame being painted, back to front. `x` and `y` are each pixel's place in scene units."""

    def __init__(
        self, randomness: Randomness, time: Array, size: tuple[int, int], pixels_per_unit: float
    ) -> None:
        self._randomness = randomness
        self._pixels_per_unit = pixels_per_unit
        self.time = time
        self.height, self.width = (side / pixels_per_unit for side in size)
        self.y, self.x = (jnp.indices(size, jnp.float32) + 0.5) / pixels_per_unit
        self.picture = jnp.zeros((3, *size), jnp.float32)
        self.truth = jnp.zeros(size, bool)

    def noise(self, x: ArrayLike, y: ArrayLike, layer: int) -> Array:
        """White noise blurred with σ = 1, of unit variance. Layers are unrelated to each other."""
        column, row = jnp.broadcast_arrays(x * _BLUR + 389.0 * layer, y * _BLUR + 631.0 * layer)
        return map_coordinates(self._randomness.texture, [row, column], order=1, mode="wrap")

    def wander(self, frames: float, layer: int, time: ArrayLike | None = None) -> Array:
        """A smooth random function of time, of unit variance, that changes over about `frames`."""
        along = (self.time if time is None else time) / frames
        # An irrational slope never returns to the same place in the tile.
        return self.noise(along * 0.8507, along * 0.5257, layer)

    def lot(self, number: Array, layer: int) -> Array:
        """A uniform draw from [0, 1) that is always the same for one whole `number`."""
        return self._randomness.lots[(number.astype(jnp.int32) + 577 * layer) % _LOTS]

    def tint(self, colour: Colour, amount: ArrayLike) -> None:
        """Blend `colour` over the picture, by `amount` from 0 to 1."""
        self.picture += jnp.clip(amount, 0.0, 1.0)[None] * (planes(colour) - self.picture)

    def fill(self, distance: Array, colour: Colour, foreground: ArrayLike = False) -> None:
        """Paint where `distance` is negative. A pixel's truth is the last shape on its centre."""
        self.tint(colour, 0.5 - distance * self._pixels_per_unit)
        self.truth = jnp.where(distance < 0, foreground, self.truth)

    def shadow(self, distance: Array, depth: float) -> None:
        """Darken inside a shape, with a soft edge. Shadows are background."""
        self.tint((0, 0, 0), depth * jnp.clip(0.5 - distance / 2, 0.0, 1.0))


def planes(colour: Colour) -> Array:
    """One RGB colour, or one for each pixel, as three planes."""
    array = jnp.asarray(colour, jnp.float32)
    return array[:, None, None] if array.ndim == 1 else array


def shaded(colour: Colour, change: Array) -> Array:
    """`colour` made brighter by the fraction `change` at each pixel."""
    return planes(colour) * (1 + change[None])


def mix(first: Colour, second: Colour, amount: Array) -> Array:
    return planes(first) + jnp.clip(amount, 0.0, 1.0)[None] * (planes(second) - planes(first))


def ellipse(x: Array, y: Array, half_width: float, half_height: float) -> Array:
    """The distance to an ellipse about the origin: exact in sign, and to first order near it."""
    radius = jnp.hypot(x / half_width, y / half_height) + 1e-6
    return (radius - 1) * radius / (jnp.hypot(x / half_width**2, y / half_height**2) + 1e-9)


def box(
    x: Array, y: Array, half_width: ArrayLike, half_height: ArrayLike, corner: float = 0.0
) -> Array:
    """The distance to a rectangle about the origin, whose corners have radius `corner`."""
    dx, dy = jnp.abs(x) - half_width + corner, jnp.abs(y) - half_height + corner
    outside = jnp.hypot(jnp.maximum(dx, 0), jnp.maximum(dy, 0))
    return outside + jnp.minimum(jnp.maximum(dx, dy), 0) - corner


def only_if(present: ArrayLike, coordinate: Array) -> Array:
    """Move a shape's coordinate far out of sight where it is not `present`."""
    return jnp.where(present, coordinate, 1e4)
