"""Feature blocks as a few int32 words, because reading the window is what limits speed."""

from collections.abc import Iterator, Mapping

import jax.numpy as jnp
from jax import Array

from jaxbg.features.blocks import Block, Stored

_FILLED_BIT = 31


def _places(blocks: Mapping[str, Block]) -> Iterator[tuple[str, Stored, int, int]]:
    """Each stored field with its block's name, its word and its lowest bit."""
    word, shift = 0, 0
    for name in sorted(blocks):
        for field in blocks[name].stored():
            if shift + field.bits > _FILLED_BIT:
                word, shift = word + 1, 0
            yield name, field, word, shift
            shift += field.bits


def pack(blocks: Mapping[str, Block], exact: bool) -> tuple[Array, ...]:
    """A sample whose first word is negative. `exact` keeps one float32 a field instead."""
    if exact:
        values = [getattr(blocks[name], field.name) for name, field, _, _ in _places(blocks)]
        return (jnp.full_like(values[0], -1), *values)
    words = {0: jnp.int32(-(2**_FILLED_BIT))}
    for name, field, word, shift in _places(blocks):
        steps = jnp.round((getattr(blocks[name], field.name) - field.low) / field.step)
        code = jnp.clip(steps, 0, 2**field.bits - 1).astype(jnp.int32)
        words[word] = words.get(word, 0) | code << shift
    return tuple(words.values())


def is_filled(sample: tuple[Array, ...]) -> Array:
    return sample[0] < 0


def unpack(sample: tuple[Array, ...], like: Mapping[str, Block]) -> dict[str, Block]:
    """The blocks that `sample` holds, with the settings that `like` carries."""
    blocks = dict(like)
    for i, (name, field, word, shift) in enumerate(_places(like)):
        if sample[0].dtype == jnp.float32:
            value = sample[i + 1]
        else:
            code = sample[word] >> shift & 2**field.bits - 1
            value = code.astype(jnp.float32) * field.step + field.low
        blocks[name] = blocks[name]._replace(**{field.name: value})
    return blocks
