import functools

import jax
import numpy as np
import pytest
from scipy.special import expit

from jaxbg import losses
from jaxbg._base.errors import JaxbgError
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


def two_objects_and_a_speck():
    truth = np.zeros((2, 20, 30), np.uint8)
    truth[0, :10, :10] = truth[1, :4, :4] = truth[1, 10:12, 10:15] = 255
    truth[:, 18], truth[:, 19] = 85, 170
    return truth


def test_the_object_loss_follows_its_equation():
    truth = two_objects_and_a_speck()
    margin = np.random.default_rng(1).normal(size=truth.shape) + 3 * (truth == 255) - 2
    margin[1] -= 1
    soft = expit(margin / 0.5)
    found, alarms = soft[truth == 255], soft[truth == 0].sum()
    pixel_f = 2 * found.sum() / (found.sum() + alarms + found.size)
    hits = soft[0, :10, :10].mean() + soft[1, :4, :4].mean()
    object_f = 2 * hits / (hits + 2 + alarms / np.sqrt(100 * 16))
    expected = pytest.approx(1 - np.sqrt(pixel_f * object_f), rel=5e-3)
    assert losses.pixels_and_objects(margin, truth, 0.5) == expected
    compiled = jax.jit(losses.pixels_and_objects)
    assert compiled(margin, truth, 0.5, weights=losses.object_weights(truth)) == expected
    gradient = np.asarray(jax.grad(losses.pixels_and_objects)(margin, truth))
    np.testing.assert_array_equal(np.sign(gradient), np.select([truth == 0, truth == 255], [1, -1]))


def test_the_object_loss_minds_a_small_object_and_a_flood_but_hardly_a_speck():
    truth = two_objects_and_a_speck()

    def loss(change, margin):
        margins = np.where(truth == 255, 1.0, -1.0)
        margins[change] = margin
        return losses.pixels_and_objects(margins, truth, 0.01)

    speck, corner, small = np.s_[1, 10:12], np.s_[0, :4, :4], np.s_[1, :4, :4]
    assert loss(speck, -1) < loss(corner, -1) < 0.06 < 0.2 < loss(small, -1) < loss(np.s_[:], 1)


@pytest.mark.parametrize("label", [0, 170, 255])
@pytest.mark.parametrize("margin", [-1e6, 0.0, 1e6])
@pytest.mark.parametrize("side", [2, 4], ids=["speck", "object"])
def test_the_object_loss_is_finite_when_a_class_is_absent(side, label, margin):
    given = np.full((side, side), margin), np.full((side, side), label), 0.1
    value, gradient = jax.value_and_grad(losses.pixels_and_objects)(*given)
    assert np.isfinite([value, *gradient.ravel()]).all()
    if side == 2:
        assert value == pytest.approx(float(losses.f_measure(*given)), abs=1e-5)


def test_the_object_loss_says_what_it_needs():
    with pytest.raises(JaxbgError, match="object_weights"):
        jax.jit(losses.pixels_and_objects)(MARGIN, TRUTH)
    with pytest.raises(JaxbgError, match="do not fit"):
        losses.pixels_and_objects(MARGIN, TRUTH, weights=losses.object_weights(TRUTH[0]))
    with pytest.raises(JaxbgError, match="H, W"):
        losses.pixels_and_objects(MARGIN[0, 0], TRUTH[0, 0])
