import chex
import jax
import numpy as np
import pytest

import jaxbg
from jaxbg import presets
from jaxbg._driver import fitting
from jaxbg.admission import Admission
from jaxbg.thresholds import RunningQuantile

pytestmark = pytest.mark.usefixtures("quick_compilation")

VIDEO = np.random.default_rng(0).normal(120, 10, (30, 21, 14, 3)).astype(np.uint8)


def test_the_batch_estimate_weighs_every_frame_alike():
    detector = jaxbg.replace(presets.intensity_variance(), {"model.rate": 0.5})
    state = jaxbg.fit(detector, iter(VIDEO))
    mean, ((variance,),) = state.model.moments
    np.testing.assert_allclose(np.stack(mean, -1), VIDEO.mean(0), rtol=1e-5)
    np.testing.assert_allclose(variance, VIDEO.var(0, ddof=1).mean(-1), rtol=1e-4)
    assert state.count == len(VIDEO)


@pytest.mark.parametrize(
    ("name", "resolution", "band"),
    [("constant_flow", None, 40_000), ("gaussian", 8, 8_000), ("subspace", None, 80_000)],
)
def test_fitting_in_bands_changes_nothing(name, resolution, band, monkeypatch):
    noise = np.random.default_rng(1).uniform(1, 4, VIDEO.shape[1:3]).astype(np.float32)
    detector = jaxbg.replace(presets.named(name), {"model.noise": noise, "resolution": resolution})
    whole = jaxbg.fit(detector, VIDEO)
    monkeypatch.setattr(fitting, "_BAND_BYTES", band)
    chex.assert_trees_all_close(jaxbg.fit(detector, VIDEO), whole, rtol=1e-3, atol=1e-3)


def test_the_batch_and_online_passes_see_the_same_measurements():
    changes = {"model.rate": 0, "resolution": 10, "admission": Admission()}
    detector = jaxbg.replace(presets.constant_flow(), changes)
    streamed = jaxbg.scan(detector, jaxbg.init(detector, VIDEO[0]), VIDEO)[0]
    fitted = jaxbg.fit(detector, VIDEO)
    chex.assert_trees_all_close(fitted.model, streamed.model, rtol=1e-3, atol=1e-4)
    assert fitted.learnt == streamed.learnt


def test_the_threshold_learns_from_the_fitted_model():
    detector = presets.constant_intensity().replace(threshold=RunningQuantile(false_alarm=0.1))
    state = jaxbg.fit(detector, VIDEO)
    scores = jaxbg.scan(detector, state, VIDEO, learn=False)[1].score
    assert np.mean(scores > jaxbg.maps.threshold(detector, state)) == pytest.approx(0.1, abs=0.05)


def test_values_that_are_not_finite_are_left_out():
    frames = np.full((8, 6, 6), 0.5, np.float32)
    frames[0, 1, 1] = frames[4, 2, 2] = np.nan
    frames[5, 3, 3] = np.inf
    detector = presets.intensity_variance()
    state = jaxbg.fit(detector, frames)
    chex.assert_tree_all_finite(state)
    np.testing.assert_allclose(jaxbg.background(detector, state), 0.5, atol=1e-4)


@pytest.mark.parametrize("length", [1, 3])
def test_a_clip_as_short_as_the_filters_is_finite_and_not_ready(length):
    state = jaxbg.fit(presets.gaussian(), VIDEO[:length])
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(state))
    assert not jaxbg.step(presets.gaussian(), state, VIDEO[length])[1].ready


@pytest.mark.parametrize("name", ["gaussian", "stauffer_grimson"])
def test_no_frames_or_unlike_frames_are_refused(name):
    with pytest.raises(jaxbg.JaxbgError, match="at least one frame"):
        jaxbg.fit(presets.named(name), [])
    with pytest.raises(jaxbg.JaxbgError, match="14x20"):
        jaxbg.fit(presets.named(name), [VIDEO[0], VIDEO[1, 1:]])
