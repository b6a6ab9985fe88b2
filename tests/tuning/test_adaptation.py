"""Tuning `accurate` trains its network further."""

import chex
import numpy as np
import pytest

import jaxbg
from jaxbg.evaluation import datasets
from jaxbg.tuning.footage import Footage

pytestmark = pytest.mark.usefixtures("quick_compilation")


def clip(is_same_when_held_out):
    """Two squares cross, and this user cares only for the bright one."""
    frames, truth = np.zeros((2, 50, 48, 64), np.uint8)
    frames += np.random.default_rng(0).integers(98, 103, frames.shape, np.uint8)
    for time in range(20, 50):
        truth[time, 6:20, 2 * time - 40 : 2 * time - 28] = 1
    truth = truth > 0
    dark = truth[:, ::-1].copy()
    frames[truth], frames[dark] = 220, 30
    if not is_same_when_held_out:
        held_out = Footage(datasets.from_arrays(frames, truth), 0, 0.3, 0).validation
        truth[held_out] |= dark[held_out]
    return datasets.from_arrays(frames, truth)


@pytest.mark.slow
def test_the_network_learns_a_users_own_labels():
    result = jaxbg.tune(jaxbg.presets.accurate(), clip(True), "cleanup.network", rounds=1)
    assert result.after.validation_cost < result.before.validation_cost / 2


@pytest.mark.slow
def test_weights_that_harm_the_held_out_frames_are_not_returned():
    given = jaxbg.presets.accurate()
    result = jaxbg.tune(given, clip(False), "cleanup.network", rounds=1)
    chex.assert_trees_all_equal(result.detector, given)
