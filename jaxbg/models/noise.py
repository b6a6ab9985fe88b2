"""How much footage varies by itself, in time and in space: the scales of `Tolerant`'s kernel."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbg._base import filters
from jaxbg._base.exporting import exportable
from jaxbg._base.per_pixel import map_planes
from jaxbg._base.xla import materialised
from jaxbg.features.appearance import Descriptor

# Noise changes slowly from place to place, so it is measured at every fourth row and column.
SPACING = 4
# It is reported for blocks of this side.
SIDE = 2 * SPACING
# A clean camera's, assumed until it is measured.
FIRST_GUESS = 0.012
# A gap counts for at most this many times the noise, and a little more so that 0 can grow.
_LIMIT, _SLACK = 1.6, 0.002
# The mean variation of an ordinary colour picture, and the least that is believed.
_ORDINARY, _FLATTEST = 0.125, 0.01
# The second contrast is at most the first of these, and 1 more for each of the second in colour.
_WITHOUT_COLOUR, _SOME_COLOUR = 0.2, 0.02


@exportable
class Noise(NamedTuple):
    """The usual gap between a frame and a background sample, for each kind of measurement."""

    level: Array
    edges: Array
    colour: Array


def probes[Tree](planes: Tree) -> Tree:
    """The pixels at which noise is measured."""
    return map_planes(lambda plane: materialised(plane[::SPACING, ::SPACING]), planes)


def learnt(noise: Noise, query: Descriptor, sample: Descriptor, weight: Array) -> Noise:
    """A running mean of limited gaps. Objects run it up only if they cause most of the gaps."""

    def moved(usual: Array, gap: Array) -> Array:
        return filters.limited_mean(usual, gap, weight, _LIMIT, _SLACK)

    level, x, y, red, blue = map(jnp.subtract, query[:5], sample[:5], strict=True)
    gaps = jnp.abs(level), filters.length(x, y), filters.length(red, blue)
    return Noise(*map(moved, noise, gaps, strict=True))


def around(noise: Noise) -> Noise:
    """The mean of the probes in and around each block."""
    return Noise(*filters.blur(filters.shrink(jnp.stack(noise), SIDE // SPACING), 2))


def contrasts(descriptor: Descriptor) -> tuple[Array, Array]:
    """How much a picture varies from place to place, where 1 is ordinary, in two versions.

    The second is low unless its colour varies too. It is for telling light from objects, which
    rests on colour that stays the same.
    """
    _, x, y, red, blue, _ = probes(descriptor)
    red, blue = (jnp.diff(tint, append=tint[:, -1:]) for tint in (red, blue))
    planes = jnp.stack([jnp.abs(x) + jnp.abs(y), jnp.abs(red) + jnp.abs(blue)])
    edges, colours = materialised(planes)[:, ::2].mean((1, 2))
    contrast = (edges + colours + _FLATTEST) / _ORDINARY
    return contrast, jnp.minimum(contrast, _WITHOUT_COLOUR + colours / _SOME_COLOUR)
