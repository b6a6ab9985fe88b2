import functools

import jax
import numpy as np
import pytest
from scipy.special import expit

from jaxbg import losses
from jaxbg.evaluation.labels import LABELS
from jaxbg.evaluation.metrics import count

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.choice(np.uint8(LABELS), (3, 40, 50))
MARGIN = (RANDOM.normal(size=TRUTH.shape) + 2 * (TRUTH == 255) - 1).astype(np.float32)
LOSSES = [
    losses.f_measure,
    losses.cross_entropy,
    functools.partial(losses.capped_misses, false_alarm=0.05),
    functools.partial(losses.false_alarm_gap, false_alarm=0.9),
]


def test_losses_follow_their_equations():
    soft = expit(MARGIN.astype(float) / 0.5)
    found, alarms = soft[TRUTH == 255], soft[TRUTH <= 50]
    expected = [
        1 - 2 * found.sum() / (found.sum() + alarms.sum() + found.size),
        -np.log(np.concatenate([found, 1 - alarms])).mean(),
        1 - found.mean() + np.log(alarms.mean() / 0.05),
        np.log(0.9 / alarms.mean()),
    ]
    np.testing.assert_allclose([loss(MARGIN, TRUTH, 0.5) for loss in LOSSES], expected, rtol=5e-3)
    under_the_cap = losses.capped_misses(MARGIN, TRUTH, 0.5, false_alarm=0.9)
    assert under_the_cap == pytest.approx(1 - found.mean(), rel=5e-3)


def test_a_cold_soft_mask_is_the_hard_mask():
    np.testing.assert_array_equal(losses.soft_mask(MARGIN, 3.0) > 0.5, MARGIN > 0)
    hard = count(MARGIN > 0, TRUTH).measures().f_measure
    assert losses.f_measure(MARGIN, TRUTH, 1e-5) == pytest.approx(1 - hard, abs=1e-3)


@pytest.mark.parametrize("loss", LOSSES)
def test_only_scored_pixels_have_a_gradient(loss):
    gradient = np.asarray(jax.grad(loss)(MARGIN, TRUTH))
    assert not gradient[np.isin(TRUTH, [85, 170])].any()
    assert gradient[TRUTH <= 50].all()


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("label", [0, 170, 255])
@pytest.mark.parametrize("margin", [-1e6, 0.0, 1e6])
def test_losses_and_gradients_are_finite_when_a_class_is_absent(loss, label, margin):
    value, gradient = jax.value_and_grad(loss)(np.full(4, margin), np.full(4, label), 0.1)
    assert np.isfinite([value, *gradient]).all()
