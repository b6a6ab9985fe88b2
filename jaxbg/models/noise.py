"""How much the footage varies by itself, in time and in space: the scales of `Tolerant`'s kernel."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxbg._base import filters
from jaxbg._base.per_pixel import Tree
from jaxbg._base.xla import materialised
from jaxbg.features.appearance import Descriptor

# Noise changes slowly from place to place, so it is measured at every fourth row and column.
_SPACING = 4
SIDE = 2 * _SPACING
# Added to the limit on a gap, so that an estimate of zero can grow again.
_LEAST_LIMIT = 0.002


class Noise(NamedTuple):
    """The usual gap between the frame and a background sample, for each kind of measurement."""

    level: Array
    edges: Array
    colour: Array


def probes(planes: Tree) -> Tree:
    """The pixels at which noise is measured."""
    return jax.tree.map(
        lambda plane: materialised(plane[..., ::_SPACING, ::_SPACING]) if plane.ndim else plane,
        planes,
    )


def learnt(noise: Noise, query: Descriptor, sample: Descriptor, weight: Array, limit: Array) -> Noise:
    """A running mean of gaps, each counted up to `limit` times the mean.

    Objects cannot run it up, unless they cause more than 1 / `limit` of the gaps.
    """
    level, x, y, red, blue = map(jnp.subtract, query[:5], sample[:5])
    gaps = Noise(jnp.abs(level), filters.length(x, y), filters.length(red, blue))
    return jax.tree.map(
        lambda usual, gap: usual + weight * (jnp.minimum(gap, limit * usual + _LEAST_LIMIT) - usual),
        noise,
        gaps,
    )


def around(noise: Noise) -> Noise:
    """The mean of the probes around each block of `SIDE` × `SIDE` pixels."""
    return Noise(*filters.blur(filters.shrink(jnp.stack(noise), SIDE // _SPACING), 2))


def contrast(descriptor: Descriptor) -> tuple[Array, Array]:
    """The frame's mean gradient of log brightness, and its mean change of colour between probes."""
    _, x, y, red, blue, _ = probes(descriptor)
    steps = (jnp.abs(jnp.diff(tint, append=tint[:, -1:])) for tint in (red, blue))
    return jnp.abs(x) + jnp.abs(y), sum(steps, jnp.zeros(()))
