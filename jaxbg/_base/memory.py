"""Refusing a state that would not fit, before any of it is allocated."""

import math
from typing import Any

import jax
import psutil

from jaxbg._base.errors import StateTooLarge

# A plain `step` holds the old state and the new one, and needs room to work.
_COPIES = 2.5


def size_in_bytes(tree: Any) -> int:
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def free_bytes() -> int:
    """Free memory on the default device."""
    accelerator = jax.local_devices()[0].memory_stats()
    if accelerator:
        return accelerator["bytes_limit"] - accelerator["bytes_in_use"]
    return psutil.virtual_memory().available


def require_room(state: Any, frame: str, samples: int | None) -> None:
    """Raise unless there is room for `state`, given as shapes. `samples` is the window's size."""
    needed, free = _COPIES * size_in_bytes(state), free_bytes()
    if needed <= free:
        return
    share = 0.9 * free / needed
    scale = math.floor(100 * math.sqrt(share)) / 100
    fewer = math.floor(0.8 * share * (samples or 0))
    raise StateTooLarge(
        f"this detector needs {needed / 1e9:.1f} GB for {frame} frames and "
        f"{free / 1e9:.1f} GB are free",
        scale or None,
        fewer if fewer >= 8 else None,
    )
