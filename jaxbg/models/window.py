"""One pixel's sliding window of samples.

The window is a few rings of equal length. Each is refreshed at its own stride, so they can span
different times; and a sum visits one sample of every ring in each pass over the image, which is
what keeps it fast on a CPU.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbg._base import xla
from jaxbg._base.parts import static
from jaxbg._base.per_pixel import select
from jaxbg.models.algebra import total
from jaxbg.models.base import Model

# A sample's first entry is negative, and an empty slot holds zeros.
type Sample = tuple[Array, ...]
# Each ring is shaped like a sample, with a leading axis of slots.
type Rings = tuple[Sample, ...]


class Windowed[StateT = Any, MeasurementT = Any](Model[StateT, MeasurementT]):
    """A model that keeps its last `samples` samples. Strides of (4, 4, 4, 4) keep every frame."""

    samples: int = static(200, "samples kept at each pixel", low=2, high=100_000)
    strides: tuple[int, ...] = static(
        (4, 4, 4, 4), "for each ring of the window, frames between its samples", low=1, high=10**6
    )

    @property
    def window(self) -> int:
        return self.samples

    @property
    def ring_sizes(self) -> list[int]:
        rings = min(len(self.strides), self.samples)
        return [len(range(ring, self.samples, rings)) for ring in range(rings)]

    def empty(self, sample: Any) -> Rings:
        slots = self.ring_sizes[0]
        return tuple(
            jax.tree.map(lambda leaf: jnp.zeros((slots, *leaf.shape), leaf.dtype), sample)
            for _ in self.ring_sizes
        )

    def write(
        self, rings: Rings, filled: Array, sample: Sample, learn: Array, tick: Array
    ) -> tuple[Rings, Array]:
        """The window with `sample` in the slots that are due, and how many slots are then filled.

        All pixels write to the same slot, so one that may not learn keeps the older sample there.
        """
        written = []
        for i, ring in enumerate(rings):
            ring, filled = _write(*self._turn(i, tick), ring, filled, sample, jnp.asarray(learn))
            written.append(ring)
        return tuple(written), filled

    def _turn(self, ring: int, tick: Array) -> tuple[Array, Array]:
        """A ring's current slot, and whether it is due at this tick.

        Every frame is taken until the window is full. A ring's stride then doubles with each lap
        until it is the one asked for, so that the first frames are soon replaced.
        """
        rings, size, final = len(self.ring_sizes), self.ring_sizes[ring], self.strides[ring]
        starts, strides = [0, self.samples], [rings, min(2 * rings, final)]
        while strides[-1] < final and starts[-1] + size * strides[-1] < 2**31:
            starts.append(starts[-1] + size * strides[-1])
            strides.append(min(2 * strides[-1], final))
        lap = (tick >= np.array(starts[1:], np.int32)).sum(dtype=jnp.int32)
        start, stride = jnp.array([starts, strides], jnp.int32)[:, lap]
        turn, phase = jnp.divmod(tick - start, stride)
        return turn % size, phase == ring % stride

    def read(self, rings: Rings, position: Array) -> Any:
        """The sample at a position from 0 to `samples` - 1. The window fills in this order."""
        slot, ring = jnp.divmod(position, len(rings))
        candidates = [_read(each, slot) for each in rings]
        return jax.tree.map(lambda *leaves: lax.select_n(ring, *leaves), *candidates)

    def total(self, rings: Rings, term: Callable[[Any, Array], Any]) -> Any:
        """The sum of `term(sample, position)` over every slot, the empty ones included."""

        def across_rings(samples: Rings, slot: Array) -> Any:
            terms = [term(sample, slot * len(rings) + i) for i, sample in enumerate(samples)]
            return jax.tree.map(lambda *leaves: total(leaves), *terms)

        return xla.sum_slots(across_rings, rings)

    def fold(self, rings: Rings, combine: Callable[[Any, Sample], Any], start: Any) -> Any:
        """`functools.reduce` over every slot, the empty ones included."""
        return xla.fold_slots(
            lambda held, row, _: functools.reduce(combine, row, held), rings, start
        )


def _read(ring: Any, slot: Array) -> Any:
    return jax.tree.map(lambda leaf: lax.dynamic_index_in_dim(leaf, slot, keepdims=False), ring)


def is_filled(sample: Sample) -> Array:
    return sample[0] < 0


@xla.in_place
def _write(
    slot: Array, due: Array, ring: Sample, filled: Array, sample: Sample, learn: Array
) -> tuple[Sample, Array]:
    old = _read(ring, slot)
    filled = xla.materialised(filled + jnp.float32(due & learn & ~is_filled(old)))
    # The write depends on the count, or XLA would copy the ring to keep it for counting.
    new = select(due & learn & (filled > 0), sample, old)
    put = functools.partial(lax.dynamic_update_index_in_dim, index=slot, axis=0)
    return jax.tree.map(put, ring, new), filled
