"""A whole `mittal` step against the density sum alone in C, at 160x120 with 200 samples.

    python -m tests.benchmarks.mittal_speed path/to/kde_sum.c

The C file defines kde_sum(window, query, density, samples, pixels) over 11 float32 planes.
"""

import ctypes
import subprocess
import sys
import tempfile

import jax
import numpy as np

import jaxbg
from jaxbg._base import memory
from jaxbg.evaluation import scenes
from tests.benchmarks.timing import drain, side_by_side

FRAMES, PIXELS = 160, 120 * 160


def c_sum(source):
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O3", "-march=native", "-ffast-math", "-fopenmp", "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, source, "-o", f"{folder}/sum.so", "-lm"], check=True)
        kde_sum = ctypes.CDLL(f"{folder}/sum.so").kde_sum
    window = np.random.default_rng(0).random((200, 11, PIXELS), np.float32)
    window[:, [5, 7, 8, 10]] += 2
    arrays = window, window[0].copy(), np.zeros(PIXELS, np.float32)
    pointers = [array.ctypes.data_as(ctypes.c_void_p) for array in arrays]
    return lambda: drain(kde_sum(*pointers, 200, PIXELS) for _ in range(FRAMES))


def main():
    detector = jaxbg.presets.mittal()
    frames = np.stack(list(scenes.ocean(300 + FRAMES).frames()))
    state, frames = jaxbg.fit(detector, frames[:300]), frames[300:]

    def loop(step):
        current = jax.tree.map(lambda leaf: leaf.copy(), state)
        for frame in frames:
            current, found = step(detector, current, frame)
        found.mask.block_until_ready()

    donated = jax.jit(jaxbg.step, donate_argnums=1, compiler_options=jaxbg.COMPILER_OPTIONS)
    without_options = jax.jit(jaxbg.step, donate_argnums=1)
    times = side_by_side(
        {
            "C, the sum alone": c_sum(sys.argv[1]),
            "stream": lambda: drain(jaxbg.stream(detector, frames, state)),
            "scan": lambda: jax.block_until_ready(jaxbg.scan(detector, state, frames)),
            "donated step": lambda: loop(donated),
            "donated step, no options": lambda: loop(without_options),
            "plain step": lambda: loop(jaxbg.step),
        },
        rounds=3,
    )
    for name, time in times.items():
        ratio = times["C, the sum alone"] / time
        print(
            f"{name:25} {1e3 * time / FRAMES:5.2f} ms {FRAMES / time:4.0f} frames/s {ratio:.2f} x C"
        )
    print(f"state: {memory.size_in_bytes(state) / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
