"""Feature blocks as a few int32 words, which keeps the window small and quick to read."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, cast

import chex
import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbg._base.exporting import exportable
from jaxbg._base.parts import static
from jaxbg.features.blocks import Stored
from jaxbg.models.algebra import rounded
from jaxbg.models.window import Rings, Windowed, is_filled

_FILLED_BIT = 31


def _places(blocks: Mapping[str, Any]) -> Iterator[tuple[str, Stored, int, int]]:
    """Each stored field with its block's name, its word and its lowest bit."""
    word, shift = 0, 0
    for name in sorted(blocks):
        for field in blocks[name].stored():
            if shift + field.bits > _FILLED_BIT:
                word, shift = word + 1, 0
            yield name, field, word, shift
            shift += field.bits


def pack(blocks: Mapping[str, Any], exact: bool) -> tuple[Array, ...]:
    """A sample whose first word is negative. `exact` keeps one float32 a field instead."""
    if exact:
        values = [getattr(blocks[name], field.name) for name, field, _, _ in _places(blocks)]
        return (jnp.full_like(values[0], -1), *values)
    words = {0: jnp.int32(-(2**_FILLED_BIT))}
    for name, field, word, shift in _places(blocks):
        value = getattr(blocks[name], field.name)
        if field.as_root:
            value = lax.stop_gradient(jnp.copysign(jnp.sqrt(jnp.abs(value)), value))
        code = rounded(jnp.clip((value - field.low) / field.step, 0, 2**field.bits - 1))
        words[word] = words.get(word, 0) | code << shift
    return tuple(words.values())


def unpack(sample: tuple[Array, ...], like: Mapping[str, Any]) -> dict[str, Any]:
    """The blocks that `sample` holds, with the settings that `like` carries."""
    blocks = dict(like)
    for i, (name, field, word, shift) in enumerate(_places(like)):
        if sample[0].dtype == jnp.float32:
            value = sample[i + 1]
        else:
            # The bits stay in place, and the step makes up for it.
            code = sample[word] & (2**field.bits - 1 << shift)
            value = code.astype(jnp.float32) * (field.step / 2**shift) + field.low
            value = value * jnp.abs(value) if field.as_root else value
        blocks[name] = blocks[name]._replace(**{field.name: value})
    return blocks


@exportable
class Samples(NamedTuple):
    """`filled` slots of the rings hold a sample. `extra` is whatever else the model learns."""

    rings: Rings
    filled: Array
    extra: Any = ()


class PackedWindow[MeasurementT = Any](Windowed[Samples, MeasurementT]):
    """A window of blocks: named tuples whose `stored()` lists the fields to keep."""

    exact: bool = static(False, "keep samples as float32: larger, but gradients reach them")

    def blocks(self, measurement: MeasurementT) -> Mapping[str, Any]:
        return cast(Mapping[str, Any], measurement)

    def init(self, measurement: MeasurementT) -> Samples:
        sample = pack(self.blocks(measurement), self.exact)
        return Samples(self.empty(sample), jnp.zeros((), jnp.float32))

    def update(
        self, state: Samples, measurement: MeasurementT, learn: Array, tick: Array
    ) -> Samples:
        chex.assert_rank([learn, tick, *jax.tree.leaves(measurement)], 0)
        sample = pack(self.blocks(measurement), self.exact)
        rings, filled = self.write(state.rings, state.filled, sample, learn, tick)
        return state._replace(rings=rings, filled=filled)

    def average(
        self, state: Samples, measurement: MeasurementT, term: Callable[[dict[str, Any]], Any]
    ) -> Any:
        """The mean of `term(blocks)` over the samples."""

        def if_filled(sample: tuple[Array, ...], position: Array) -> Any:
            values = term(unpack(sample, self.blocks(measurement)))
            return jax.tree.map(lambda value: jnp.where(is_filled(sample), value, 0), values)

        totals = self.total(state.rings, if_filled)
        return jax.tree.map(lambda total: total / jnp.maximum(state.filled, 1), totals)
