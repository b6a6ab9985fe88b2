"""What every clean-up provides."""

from typing import Any, NamedTuple, cast

import jax.numpy as jnp
from jax import Array

from jaxbg._base import filters
from jaxbg._base.parts import Part


def vote(margin: Array, softness: Array | float) -> Array:
    """A margin squeezed to between -1 and 1, so that no one pixel outweighs its neighbours."""
    return margin / (jnp.abs(margin) + softness)


class Evidence(NamedTuple):
    """The threshold's `margin` and its `level`, and the (channels, H, W) picture that was scored.

    `picture` is None unless the clean-up `reads_picture`.
    """

    margin: Array
    level: Array
    picture: Array | None


class Cleanup[StateT = Any](Part):
    """Turns the threshold's margin into the final one. This base class leaves it as it is."""

    @property
    def reads_picture(self) -> bool:
        """Whether `judge` needs the picture, which tuning must then cache."""
        return False

    def init(self, shape: tuple[int, ...]) -> StateT:
        """The state for margins of this (H, W) shape. By default there is none."""
        return cast(StateT, ())

    def apply(self, state: StateT, margin: Array) -> tuple[StateT, Array]:
        """The new state, and the final margin, which is positive on foreground."""
        return state, margin

    def judge(self, state: StateT, evidence: Evidence) -> tuple[StateT, Array]:
        """`apply`, for a clean-up that needs more than the margin."""
        return self.apply(state, evidence.margin)

    def update(self, state: StateT, picture: Array, admitted: Array) -> StateT:
        """The state after the `admitted` pixels of the picture have been learnt as background."""
        return state

    def enlarged(self, margin: Array, small: Array, guide: Array, factor: int) -> Array:
        """A final margin, or a stack of them, at the frames' own size.

        `guide` is the brightness at that size, and `small` is the brightness at the margin's.
        """
        return filters.enlarge(margin, factor, guide.shape[-2:])
