"""What every update rule provides."""

from typing import Any, cast

import jax.numpy as jnp
from jax import Array

from jaxbg._base.parts import Part


class Admission[StateT = Any](Part):
    """Decides which pixels are learnt. This base class admits every one."""

    def init(self, picture: Array) -> StateT:
        """The state for (channels, H, W) pictures like this one. By default there is none."""
        return cast(StateT, ())

    def admit(
        self, state: StateT, margin: Array, alarms: Array, picture: Array
    ) -> tuple[StateT, Array]:
        """The new state, and which pixels may be learnt.

        `margin` comes after clean-up and `alarms` is the margin before it.
        """
        return state, jnp.ones(margin.shape, bool)

    def on_grid(self, plane: Array) -> Array:
        """A plane of the picture's size, at the size of the planes in this rule's state."""
        return plane
