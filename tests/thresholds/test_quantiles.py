import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxbg
from jaxbg.cleanup import Cleanup
from jaxbg.features import ColourAndFlow
from jaxbg.models import KernelDensity
from jaxbg.thresholds import Fixed, RunningQuantile, Sampled, ScoredFrame


@pytest.mark.parametrize("false_alarm", [1e-2, 1e-3])
def test_the_running_quantile_holds_its_rate_whatever_the_tail(false_alarm):
    rng, shape = np.random.default_rng(0), (2500, 12, 12)
    kinds = [rng.normal(5, 0.01, shape), rng.chisquare(4, shape), rng.lognormal(3, 1, shape)]
    scores, threshold = (
        np.float32(np.concatenate(kinds, 2)),
        RunningQuantile(false_alarm=false_alarm),
    )

    def step(state, score):
        scored = ScoredFrame(score, jnp.ones(score.shape, bool), 0, None, None, None)
        return threshold.update(state, scored), threshold.margin(state, score) > 0

    _, alarms = jax.lax.scan(step, threshold.init(scores.shape[1:]), scores)
    rates = np.asarray(alarms)[500:].reshape(-1, 3, 12).mean((0, 2))
    assert (rates > false_alarm / 2).all() and (rates < 2 * false_alarm).all()


def test_the_running_quantile_does_not_drift_apart_over_a_long_run():
    threshold, shape = RunningQuantile(false_alarm=0.1, rate=0.05), (16, 16)

    def step(t, state):
        score = jax.random.exponential(jax.random.fold_in(jax.random.key(0), t), shape)
        return threshold.update(
            state, ScoredFrame(score, jnp.ones(shape, bool), 0, None, None, None)
        )

    state = jax.lax.fori_loop(0, 20_000, step, threshold.init(shape))
    assert np.abs(state.correction).max() < 2


def test_a_fixed_level_may_be_a_map_and_relative():
    level = np.float32([[1, 3]])
    np.testing.assert_allclose(Fixed(level=level).margin((), 2.0), [[1, -1]])
    np.testing.assert_allclose(Fixed(True, level).margin((), 2.0), [[1 / 3, -1 / 5]], 1e-5)


def run_on_calm_and_rough(threshold):
    """Grey noise of 2 levels on the left and 12 on the right, with the sensor's stated as 2."""
    spread = np.where(np.arange(32) < 16, 2, 12)
    frames = np.uint8(np.random.default_rng(0).normal(128, spread, (900, 16, 32)).round())
    features = ColourAndFlow(noise=2, sway=0, blocks="intensity")
    detector = jaxbg.Detector(features, KernelDensity(samples=100), threshold, Cleanup())
    state, found = jaxbg.scan(detector, jaxbg.init(detector, frames[0]), frames)
    return detector, state, np.asarray(found.mask[400:])


@pytest.mark.slow
def test_sampling_bounds_the_false_alarms_and_adapts_to_each_region():
    detector, state, masks = run_on_calm_and_rough(Sampled(false_alarm=1e-2, interval=2))
    calm, rough = masks[..., :14].mean(), masks[..., 18:].mean()
    # Draws are wider than the data by the kernel's width, which matters most where it is calm.
    assert calm < 1e-3 < rough < 2e-2
    level = detector.threshold.current(state.threshold)
    assert level[:, 18:].mean() > level[:, :14].mean() + 0.5


@pytest.mark.slow
def test_the_miss_bound_is_met_where_it_can_be_and_yields_where_it_cannot():
    detector, state, masks = run_on_calm_and_rough(Sampled(false_alarm=1e-2, miss=0.4, interval=2))
    objects = np.random.default_rng(1).uniform(0, 1, (300, 16, 32, 3)).mean(-1)
    missed = ~np.asarray(jaxbg.scan(detector, state, objects, learn=False)[1].mask)
    assert missed[..., :10].mean() == pytest.approx(0.4, abs=0.04)
    assert not masks[..., :10].any()
    assert missed[..., 22:].mean() > 0.45 and masks[..., 22:].mean() < 2e-2
