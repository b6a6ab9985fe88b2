"""No call may read the caller's arrays after it has returned."""

import jax
import numpy as np
import pytest

import jaxbg
from jaxbg._base.xla import aligned_zeros

FRAMES = np.random.default_rng(0).integers(0, 256, (12, 240, 320, 3), np.uint8)
DETECTOR = jaxbg.presets.constant_intensity()


def results(call, scribble):
    frames, learn = (
        aligned_zeros(FRAMES.shape, FRAMES.dtype),
        aligned_zeros((240, 320), np.dtype(bool)),
    )
    state, outcomes = jaxbg.init(DETECTOR, FRAMES[0]), []
    for _ in range(8):
        frames[...], learn[...] = FRAMES, True
        state, found = call(state, frames, learn)
        outcomes.append(found)
        if scribble:
            frames[::-1], learn[...] = 0, False
    return jax.device_get((state, outcomes))


@pytest.mark.parametrize(
    "call",
    [
        lambda state, frames, learn: jaxbg.step(DETECTOR, state, frames[-1], learn),
        lambda state, frames, learn: jaxbg.scan(DETECTOR, state, frames, learn),
        lambda state, frames, learn: (state, jaxbg.init(DETECTOR, frames[-1])),
    ],
    ids=["step", "scan", "init"],
)
def test_a_buffer_may_be_reused_at_once(call):
    patient = results(lambda *arguments: jax.block_until_ready(call(*arguments)), scribble=False)
    jax.tree.map(np.testing.assert_array_equal, results(call, scribble=True), patient)


def test_a_map_is_the_detectors_own():
    levels = aligned_zeros((64, 64), np.dtype(np.float32))
    levels[...] = 2
    detector = jaxbg.replace(jaxbg.presets.default(), {"threshold.base": levels})
    levels[...] = 9
    assert (np.asarray(detector.threshold.base) == 2).all()
