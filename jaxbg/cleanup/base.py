"""What every clean-up provides."""

from typing import Generic, cast

import jax.numpy as jnp
from jax import Array

from jaxbg._base import filters
from jaxbg._base.parts import Part, StateT


def vote(margin: Array, softness: Array) -> Array:
    """A margin squeezed to between -1 and 1, so that no one pixel outweighs its neighbours."""
    return margin / (jnp.abs(margin) + softness)


class Cleanup(Part, Generic[StateT]):
    """Turns the threshold's margin into the final one. This base class leaves it as it is."""

    def init(self, shape: tuple[int, ...]) -> StateT:
        """The state for margins of this (H, W) shape. By default there is none."""
        return cast(StateT, ())

    def apply(self, state: StateT, margin: Array) -> tuple[StateT, Array]:
        """The new state, and the final margin, which is positive on foreground."""
        return state, margin

    def enlarged(self, margin: Array, small: Array, guide: Array, factor: int) -> Array:
        """A final margin, or a stack of them, at the frames' own size.

        `guide` is the brightness at that size, and `small` is the brightness at the margin's.
        """
        return filters.enlarge(margin, factor, guide.shape[-2:])
