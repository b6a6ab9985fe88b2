"""The presets on an accelerator, on the motorway video in $JAXBG_DATA.

python -m tests.benchmarks.accelerator masks [PRESET ...]   the share equal to the CPU's
python -m tests.benchmarks.accelerator speed [PRESET:WxH ...]
"""

import functools
import itertools
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import jax
import numpy as np
from tabulate import tabulate

import jaxbg
from jaxbg import presets
from jaxbg.io.images import resize
from tests.benchmarks.timing import drain, seconds, side_by_side

VIDEO = Path(os.environ["JAXBG_DATA"]) / "videos/motorway_720p.mp4"
_WORKERS = 6


@functools.cache
def footage(size, count):
    return np.stack([resize(f, size) for f in itertools.islice(jaxbg.read_frames(VIDEO), count)])


def masks_of(name):
    return np.stack(
        [found.mask for found in jaxbg.stream(presets.named(name), footage((320, 180), 200))]
    )


def masks(names):
    names, pools, found = names or list(presets.PRESETS), [], []
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    for platform in ("cpu", ""):
        # A process chooses its backend once, so each backend has its own.
        os.environ["JAX_PLATFORMS"] = platform
        pools.append(ProcessPoolExecutor(_WORKERS, multiprocessing.get_context("spawn")))
        found.append(pools[-1].map(masks_of, names))
    for name, cpu, other in zip(names, *found, strict=True):
        shares = {"marked, %": cpu.mean(), "equal, %": (cpu == other).mean()}
        yield {"preset": name} | {key: 100 * share for key, share in shares.items()}


def speed(cases):
    for case in cases or ["default:1920x1080", "mittal:640x480"]:
        name, size = case.split(":")
        yield {"preset": name, "size": size} | rates(name, tuple(map(int, size.split("x"))))


def rates(name, size):
    detector, frames, turns = presets.named(name), footage(size, 64), 8
    first = seconds(lambda: next(jaxbg.stream(detector, frames)))
    state, resident = jaxbg.fit(detector, frames), jax.device_put(frames)
    step = jax.jit(jaxbg.step, donate_argnums=1)

    def scanned():
        for _ in range(turns):
            jax.block_until_ready(jaxbg.scan(detector, state, resident))

    def stepped(each=tuple(resident)):
        held = jax.tree.map(jax.numpy.copy, state)
        for frame in each * turns:
            held, _ = step(detector, held, frame)
        jax.block_until_ready(held)

    def streamed(scores):
        drain(jaxbg.stream(detector, [*frames] * turns, state, scores=scores))

    runs = {"scan": scanned, "step": stepped}
    runs["stream, masks"] = functools.partial(streamed, False)
    runs["stream, all"] = functools.partial(streamed, True)
    times = side_by_side(runs, rounds=3)
    return {key: turns * len(frames) / time for key, time in times.items()} | {
        "first mask, s": first
    }


if __name__ == "__main__":
    rows = {"masks": masks, "speed": speed}[sys.argv[1]](sys.argv[2:])
    print(tabulate(rows, "keys", floatfmt=".3f"))
