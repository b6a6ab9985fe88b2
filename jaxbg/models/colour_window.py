"""A window of plain colours, one int32 each, for the kernel estimators that need no more."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbg.features.blocks import Stored
from jaxbg.models.algebra import Vector
from jaxbg.models.packing import is_filled, pack, unpack
from jaxbg.models.window import Rings, Windowed
from jaxbg.parts import Setting, setting, static

Sample = tuple[Array, ...]


class _Channel(NamedTuple):
    level: Array

    @staticmethod
    def stored() -> tuple[Stored, ...]:
        return (Stored("level", 10, 1 / 4),)


class Colours(NamedTuple):
    """`filled` slots of the rings hold a colour. `extra` is whatever else the model learns."""

    rings: Rings
    filled: Array
    extra: Any = ()


class ColourWindow(Windowed):
    """Keeps `Colour` measurements, to a quarter of a level."""

    samples: int = static(32, "samples kept at each pixel", low=2, high=100_000)
    strides: tuple[int, ...] = static(
        (4, 16, 32, 32),
        "for each ring of the window, frames between its samples",
        low=1,
        high=10**6,
    )
    noise: Setting = setting(3.0, "its square is added to each squared bandwidth, levels", low=0.1)

    def init(self, measurement: Vector) -> Colours:
        return Colours(self.empty(pack(_blocks(measurement), False)), jnp.zeros((), jnp.float32))

    def update(self, state: Colours, measurement: Vector, learn: Array, tick: Array) -> Colours:
        filled, learn = self.count_in(state.rings, state.filled, learn, tick, is_filled)
        rings = self.write(state.rings, pack(_blocks(measurement), False), learn, tick)
        return state._replace(rings=rings, filled=filled)

    def background(self, state: Colours, measurement: Vector) -> Vector:
        # Empty slots read as black, and so add nothing.
        sums = self.total(state.rings, lambda sample, _: colour_of(sample, measurement))
        return tuple(each / jnp.maximum(state.filled, 1) for each in sums)


def colour_of(sample: Sample, like: Vector) -> Vector:
    blocks: dict[str, Any] = unpack(sample, _blocks(like))
    return tuple(block.level for block in blocks.values())


def _blocks(colour: Vector) -> dict[str, Any]:
    return {str(i): _Channel(level) for i, level in enumerate(colour)}
