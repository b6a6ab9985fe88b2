"""Every work-around for the XLA compiler. None of them changes a result."""

import functools
import math
from collections.abc import Callable
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

# These concern only the CPU. Accelerators ignore them.
COMPILER_OPTIONS: dict[str, Any] = {
    # AVX-512 goes unused unless it is asked for.
    "xla_cpu_prefer_vector_width": 512,
    # One instruction for min and max, in place of three that pass NaN on.
    "xla_cpu_enable_fast_min_max": True,
}
# A sum over this few slots is quicker in one pass than in a loop.
_UNROLLED = 3


def compiled[Function: Callable[..., Any]](function: Function, **jit_arguments: Any) -> Function:
    """`jax.jit`, with `COMPILER_OPTIONS` where JAX allows them: outside any transformation."""

    @functools.cache
    def jitted(*options: tuple[str, Any]) -> Callable[..., Any]:
        return jax.jit(function, compiler_options=dict(options), **jit_arguments)

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        # Under `jit`, even an operation on constants is traced.
        values = [lax.neg(np.int32(0)), *jax.tree.leaves((arguments, keywords))]
        is_outermost = not any(isinstance(value, jax.core.Tracer) for value in values)
        return jitted(*COMPILER_OPTIONS.items() if is_outermost else ())(*arguments, **keywords)

    return cast(Function, call)


def owned(values: Any, dtype: Any = None) -> Any:
    """A copy of host values, because JAX reads them in place, and after a call has returned."""
    if isinstance(values, Array):
        return values if dtype is None else values.astype(dtype)
    values = np.asarray(values, dtype)
    copy = aligned_zeros(values.shape, values.dtype) if values.ndim else values.copy()
    copy[...] = values
    return copy


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """JAX reads a host array without copying it if it starts on a 64-byte boundary."""
    size = math.prod(shape) * dtype.itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def materialised[Tree](images: Tree) -> Tree:
    """Store a result, which XLA would otherwise recompute for each of its readers."""
    return lax.optimization_barrier(images)


def after(readers: Any, flags: Array) -> Array:
    """A plane of flags, made to depend on every plane of `readers`. It is false where one is NaN.

    XLA updates a window in place only if the write provably follows every read, so the
    dependence has to be in the data.
    """
    for plane in jax.tree.leaves(readers):
        if plane.shape == flags.shape:
            flags &= ~jnp.isnan(plane)
    return materialised(flags.astype(jnp.float32)) > 0


def after_corner(reader: Array, flags: Array) -> Array:
    """`after`, for a plane of another shape than the flags. One of its pixels stands for it."""
    return flags & ~jnp.isnan(materialised(reader)[0, 0])


def fold_slots[Tree](visit: Callable[[Tree, Any, Array], Tree], rings: Any, start: Tree) -> Tree:
    """Reduce `visit(held, row, slot)` over the leading axis of `rings`, storing no term."""

    @functools.partial(jax.checkpoint, prevent_cse=False)
    def turn(held: Tree, row: tuple[Any, Array]) -> tuple[Tree, None]:
        return visit(held, *row), None

    return lax.scan(turn, start, (rings, _slots(rings)))[0]


def sum_slots[Tree](term: Callable[[Any, Array], Tree], rings: Any) -> Tree:
    """The sum of `term(row, slot)` over the leading axis of `rings`."""
    if not on_cpu():
        # A loop would launch a kernel for every slot.
        return jax.tree.map(lambda each: each.sum(0), jax.vmap(term)(rings, _slots(rings)))

    def row_at(slot: int) -> Any:
        return jax.tree.map(lambda leaf: leaf[slot], (rings, _slots(rings)))

    if (count := len(_slots(rings))) <= _UNROLLED:
        terms = [term(*row_at(i)) for i in range(count)]
        return materialised(jax.tree.map(lambda *each: functools.reduce(jnp.add, each), *terms))
    shapes = jax.eval_shape(lambda: term(*row_at(0)))
    zeros = jax.tree.map(jnp.zeros_like, shapes)
    return fold_slots(lambda total, *row: jax.tree.map(jnp.add, total, term(*row)), rings, zeros)


def in_place[Function: Callable[..., Any]](write: Function) -> Function:
    """Make one pixel's `write(slot, due, ring, count, ...) -> (ring, count)` copy no ring.

    `write` must change nothing unless `due`. All pixels share `slot` and `due`.
    """

    @jax.custom_batching.custom_vmap
    def if_due(slot: Array, due: Array, ring: Any, count: Array, *rest: Any) -> Any:
        def turn(_: Any, carried: Any) -> Any:
            return write(slot, due, *carried, *rest)

        if not on_cpu():
            return turn(0, (ring, count))
        # A loop of one turn or none skips a ring that is not due. `cond` would copy it.
        return lax.fori_loop(0, due.astype(jnp.int32), turn, (ring, count))

    @if_due.def_vmap
    def over_pixels(size: int, batched: list[Any], *arguments: Any) -> Any:
        # JAX's own rule puts the pixels before the slots, which transposes the window every frame.
        if any(batched[:2]):
            axes = jax.tree.map(lambda is_batched: 0 if is_batched else None, tuple(batched))
            result = jax.vmap(write, axes)(*arguments)
        else:
            ring, *rest = jax.tree.map(
                lambda leaf, is_batched: leaf if is_batched else lax.broadcast(leaf, (size,)),
                arguments[2:],
                tuple(batched[2:]),
            )
            swap = functools.partial(jax.tree.map, lambda leaf: leaf.swapaxes(0, 1))
            ring, count = if_due(*arguments[:2], swap(ring), *rest)
            result = swap(ring), count
        return result, jax.tree.map(lambda _: True, result)

    # Reverse mode cannot pass through custom_vmap.
    differentiable = jax.custom_jvp(lambda *arguments: if_due(*arguments))
    differentiable.defjvp(functools.partial(jax.jvp, write))
    return cast(Function, differentiable)


def _slots(rings: Any) -> Array:
    return jnp.arange(len(jax.tree.leaves(rings)[0]), dtype=jnp.int32)


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"
