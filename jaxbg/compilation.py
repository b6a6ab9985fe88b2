"""How the entry points are compiled."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import jax
import jax.extend

# These concern only the CPU. Accelerators ignore them.
COMPILER_OPTIONS = {
    # AVX-512 goes unused unless it is asked for.
    "xla_cpu_prefer_vector_width": 512,
    # One instruction for min and max, in place of three that pass NaN on.
    "xla_cpu_enable_fast_min_max": True,
}

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function, **jit_arguments: Any) -> Function:
    """`jax.jit`, with `COMPILER_OPTIONS` where JAX allows them: outside any transformation."""
    outermost = jax.jit(function, compiler_options=COMPILER_OPTIONS, **jit_arguments)
    nested = jax.jit(function, **jit_arguments)

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        with jax.extend.core.take_current_trace() as trace:
            is_outermost = trace is _EAGER
        return (outermost if is_outermost else nested)(*arguments, **keywords)

    return cast(Function, call)


with jax.core.eval_context(), jax.extend.core.take_current_trace() as _EAGER:
    pass
