"""A detector and a video small enough to compile and run in moments."""

import jax
import numpy as np

import jaxbg


def small_mittal(**changes):
    changes = {path.replace("__", "."): value for path, value in changes.items()}
    return jaxbg.replace(jaxbg.presets.mittal(), {"model.samples": 12, **changes})


def video(length=40, shape=(20, 24), seed=0):
    """A noisy still texture, crossed by a white square from frame 20."""
    rng = np.random.default_rng(seed)
    frames = rng.uniform(60, 140, (*shape, 3)) + rng.normal(0, 2, (length, *shape, 3))
    for t in range(20, length):
        frames[t, 5:14, t - 20 : t - 11] = 250
    return frames.round().astype(np.uint8)


def jit(function):
    """`jax.jit` with the options that jaxbg's own programs have in this test."""
    return jax.jit(function, compiler_options=jaxbg.COMPILER_OPTIONS)
