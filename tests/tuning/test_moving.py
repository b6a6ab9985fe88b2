"""A `moving` detector scores on its canvas, while its truth is on the frame."""

import numpy as np
import pytest

import jaxbg
from jaxbg.evaluation import datasets
from jaxbg.tuning import selection
from jaxbg.tuning.footage import Footage
from jaxbg.tuning.replay import Nudge, Player, excess_on_objects, margins
from tests.presets.test_moving import filmed

pytestmark = pytest.mark.usefixtures("quick_compilation")


@pytest.mark.slow
def test_a_replay_of_a_pan_agrees_with_stream():
    frames = filmed(range(0, 60, 2), {time: 4 * time for time in range(15, 30)})
    footage = Footage(datasets.from_arrays(frames, frames[..., 0] > 230), 15, 0.3, 2**30)
    detector = jaxbg.presets.constant_intensity().replace(moving=True)
    player, cached = Player(footage, detector, 1, 2**30, objects=True), np.arange(len(footage.fit))
    cache = player.replay(detector).cache
    streamed = np.stack([found.margin for found in jaxbg.stream(detector, frames)])[footage.fit]
    np.testing.assert_allclose(margins(detector, cache, {}, cached), streamed, atol=0.01)
    assert np.mean(excess_on_objects(cache)[0] > 0) > 0.9

    # Measured from zero, a slope is the excess itself, and so must raise the objects' margins.
    zeroed = cache.snapshots._replace(excess=0 * cache.snapshots.excess)
    slope = player.slope(Nudge(detector, 1.0), cache._replace(snapshots=zeroed))
    raised = margins(detector, cache._replace(slopes={"any": slope}), {"any": 1.0}, cached)
    assert np.mean((raised > streamed)[streamed > 0]) > 0.9


def test_the_network_is_refused_by_name_and_is_not_chosen_otherwise():
    detector = jaxbg.presets.accurate().replace(moving=True)
    with pytest.raises(jaxbg.JaxbgError, match="cannot be tuned for a `moving` detector"):
        selection.expand(detector, "cleanup.network")
    assert "cleanup.network" not in selection.expand(detector, "cleanup")
    assert "cleanup.network" in selection.expand(detector, "cleanup", weights=True)
