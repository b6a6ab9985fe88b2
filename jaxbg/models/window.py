"""One pixel's sliding window of samples.

The window is a few rings of equal length. Each is refreshed at its own stride, so they can span
different times; and a sum visits one sample of every ring in each pass over the image, which is
what keeps it fast on a CPU.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbg.imaging import materialised
from jaxbg.models.base import Model
from jaxbg.parts import static
from jaxbg.pixels import select

# One pytree a ring, shaped like a sample with a leading axis of slots. Empty slots hold zeros.
Rings: TypeAlias = tuple[Any, ...]


class Windowed(Model):
    """A model that keeps its last `samples` samples. Strides of (4, 4, 4, 4) keep every frame."""

    samples: int = static(200, "samples kept at each pixel", low=2, high=100_000)
    strides: tuple[int, ...] = static(
        (4, 4, 4, 4), "for each ring of the window, frames between its samples", low=1, high=10**6
    )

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

    def write(self, rings: Rings, sample: Any, learn: Array, tick: Array) -> Rings:
        """The window with `sample` in the slots that are due.

        All pixels write to the same slot, so one that may not learn keeps the older sample there.
        """
        return tuple(
            jax.tree.map(functools.partial(_put, slot), ring, select(due & learn, sample, old))
            for ring, (slot, due, old) in zip(rings, self.turns(rings, tick), strict=True)
        )

    def turns(self, rings: Rings, tick: Array) -> list[tuple[Array, Array, Any]]:
        """For each ring: its current slot, whether it is due at this tick, and what it holds.

        Every frame is taken until the window is full. A ring's stride then doubles with each lap
        until it is the one asked for, so that the first frames are soon replaced.
        """
        turns = []
        for i, (ring, size) in enumerate(zip(rings, self.ring_sizes, strict=True)):
            starts, strides = [0, self.samples], [len(rings), min(2 * len(rings), self.strides[i])]
            while strides[-1] < self.strides[i] and starts[-1] + size * strides[-1] < 2**31:
                starts.append(starts[-1] + size * strides[-1])
                strides.append(min(2 * strides[-1], self.strides[i]))
            lap = (tick >= np.int32(starts[1:])).sum()
            start, stride = jnp.array([starts, strides], jnp.int32)[:, lap]
            turn, phase = jnp.divmod(tick - start, stride)
            turns.append((turn % size, phase == i % stride, _read(ring, turn % size)))
        return turns

    def count_in(
        self, rings: Rings, count: Array, learn: Array, tick: Array, is_filled: Callable[..., Array]
    ) -> tuple[Array, Array]:
        """The number of filled slots after this tick's write, and the `learn` to give `write`.

        That `learn` depends on the count, or XLA would copy the window to keep it for counting.
        """
        for _, due, old in self.turns(rings, tick):
            count += learn & due & ~is_filled(old)
        count = materialised(count)
        return count, learn & (count > 0)

    def read(self, rings: Rings, position: Array) -> Any:
        """The sample at a position from 0 to `samples` - 1. The window fills in this order."""
        slot, ring = jnp.divmod(position, len(rings))
        candidates = [_read(each, slot) for each in rings]
        return jax.tree.map(lambda *leaves: lax.select_n(ring, *leaves), *candidates)

    def total(self, rings: Rings, term: Callable[[Any, Array], Any]) -> Any:
        """The sum of `term(sample, position)` over every slot, the empty ones included."""

        def across_rings(samples: tuple[Any, ...], slot: Array) -> Any:
            terms = [term(sample, slot * len(rings) + i) for i, sample in enumerate(samples)]
            return functools.reduce(_add, terms)

        slots = jnp.arange(self.ring_sizes[0])
        if jax.default_backend() != "cpu":
            # A loop would launch a kernel for every slot.
            return jax.tree.map(lambda terms: terms.sum(0), jax.vmap(across_rings)(rings, slots))

        @functools.partial(jax.checkpoint, prevent_cse=False)
        def accumulate(total: Any, row: tuple[Rings, Array]) -> tuple[Any, None]:
            return _add(total, across_rings(*row)), None

        shapes = jax.eval_shape(lambda: term(_read(rings[0], slots[0]), slots[0]))
        return lax.scan(accumulate, jax.tree.map(jnp.zeros_like, shapes), (rings, slots))[0]


def _read(ring: Any, slot: Array) -> Any:
    return jax.tree.map(lambda leaf: lax.dynamic_index_in_dim(leaf, slot, keepdims=False), ring)


def _put_plainly(slot: Array, ring: Array, value: Array) -> Array:
    return lax.dynamic_update_index_in_dim(ring, value, slot, 0)


@jax.custom_batching.custom_vmap
def _put_in_place(slot: Array, ring: Array, value: Array) -> Array:
    return _put_plainly(slot, ring, value)


@_put_in_place.def_vmap
def _(size: int, batched: list[bool], slot: Array, ring: Array, value: Array) -> tuple[Array, bool]:
    # JAX's own rule puts the pixels before the slots, which transposes the window every frame.
    if list(batched) == [False, True, True]:
        return _put_in_place(slot, ring.swapaxes(0, 1), value).swapaxes(0, 1), True
    axes = [0 if is_batched else None for is_batched in batched]
    return jax.vmap(_put_plainly, axes)(slot, ring, value), True


@jax.custom_jvp
def _put(slot: Array, ring: Array, value: Array) -> Array:
    return _put_in_place(slot, ring, value)


@_put.defjvp
def _(primals: tuple[Array, ...], tangents: tuple[Array, ...]) -> tuple[Array, Array]:
    # Reverse mode cannot pass through custom_vmap.
    return jax.jvp(functools.partial(_put_plainly, primals[0]), primals[1:], tangents[1:])


def _add(first: Any, second: Any) -> Any:
    return jax.tree.map(jnp.add, first, second)
