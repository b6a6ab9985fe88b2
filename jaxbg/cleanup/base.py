"""What every clean-up provides."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxbg.parts import Part


def vote(margin: Array, softness: Array) -> Array:
    """A margin squeezed to between -1 and 1, so that no one pixel outweighs its neighbours."""
    return margin / (jnp.abs(margin) + softness)


class Cleanup(Part):
    """Works on whole planes. This base class leaves the margin as it is."""

    def init(self, shape: tuple[int, ...]) -> Any:
        return ()

    def apply(self, state: Any, margin: Array) -> tuple[Any, Array]:
        return state, margin
