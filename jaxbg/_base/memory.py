"""Refusing a state that would not fit, before any of it is allocated."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import psutil

from jaxbg._base.errors import StateTooLarge

# A plain `step` holds the old state and the new one, and needs room to work.
_COPIES = 2.5
# For cgroups 2 and 1: the limit, the use, and the parts of it that are cache and can be freed.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file", "active_file"),
    "memory": (
        *("memory.limit_in_bytes", "memory.usage_in_bytes"),
        *("total_inactive_file", "total_active_file"),
    ),
}


def size_in_bytes(tree: Any) -> int:
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def free_bytes() -> int:
    """Free memory on the default device."""
    accelerator = jax.local_devices()[0].memory_stats()
    if accelerator:
        return accelerator["bytes_limit"] - accelerator["bytes_in_use"]
    return min([psutil.virtual_memory().available, *_room_in_cgroups()])


def _room_in_cgroups(root: Path = Path("/")) -> Iterator[int]:
    """What each limit on this process leaves. A container's is not in the machine's figures."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, name = line.split(":", 2)
        if files := _CGROUP_FILES.get(controllers):
            own = Path(name.lstrip("/"))
            for group in (own, *own.parents):
                folder = root / "sys/fs/cgroup" / controllers / group
                with contextlib.suppress(OSError, ValueError, KeyError):  # It sets no limit.
                    limit, used = (int((folder / file).read_text()) for file in files[:2])
                    stats = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                    yield max(limit - used + sum(int(stats[key]) for key in files[2:]), 0)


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
