"""Counters that do not overflow, although JAX's integers have 32 bits by default."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array


class Tally(NamedTuple):
    """An array of 64-bit counts, held as two 32-bit halves."""

    high: Array
    low: Array

    @classmethod
    def zeros(cls, *shape: int) -> Tally:
        return cls(jnp.zeros(shape, jnp.uint32), jnp.zeros(shape, jnp.uint32))

    def plus(self, counts: Array) -> Tally:
        low = self.low + counts.astype(jnp.uint32)
        return Tally(self.high + (low < self.low).astype(jnp.uint32), low)

    def total(self) -> np.ndarray:
        return (np.asarray(self.high, np.int64) << 32) + np.asarray(self.low, np.int64)
