"""Enlarging a margin so that its edges are the picture's: He and Sun's fast guided filter."""

import jax.numpy as jnp
from jax import Array

from jaxbg._base import filters
from jaxbg._base.xla import materialised

# Steps of fewer levels than this are taken for noise.
_LEAST_EDGE = 8.0
# The mean margin at which a place begins to follow the picture, and that at which it wholly does.
_WEAK, _STRONG = -0.12, 0.0


def enlarged(margin: Array, small: Array, guide: Array, factor: int) -> Array:
    """Around each pixel the margin is fitted as a line in the brightness, and redrawn from it.

    A fit smooths, which would erase a small, faint object, so there the margin is kept as it is.
    """
    moments = small, margin, small * small, small * margin
    level, mean, square, product = (filters.box(moment, 2) for moment in moments)
    slope = materialised((product - level * mean) / (square - level**2 + _LEAST_EDGE**2))
    trust = jnp.clip((mean - _WEAK) / (_STRONG - _WEAK), 0, 1)
    offset = margin - slope * small
    offset += trust * (mean - slope * level - offset)
    shape = guide.shape[-2:]
    return filters.enlarge(offset, factor, shape) + filters.enlarge(slope, factor, shape) * guide
