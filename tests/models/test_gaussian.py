import colorsys

import jax
import numpy as np
import pytest

import jaxbg
from jaxbg.models import Gaussian, KnownIntensity
from tests.models.one_pixel import batch, columns, dense, online, scores

pytestmark = pytest.mark.usefixtures("quick_compilation")

RANDOM = np.random.default_rng(0)
DATA = 120 + RANDOM.normal(size=(300, 4)) @ RANDOM.normal(0, 6, (4, 4))
QUERIES = RANDOM.uniform(90, 150, (20, 4))


@pytest.mark.parametrize("form", ["none", "spherical", "full"])
@pytest.mark.parametrize("size", [1, 3, 4])
def test_batch_scores_follow_the_equations(form, size):
    data, offsets = DATA[:, :size], QUERIES[:, :size] - DATA[:, :size].mean(0)
    covariance, identity = np.atleast_2d(np.cov(data.T)), np.eye(size)
    covariance = {
        "none": identity,
        "spherical": (np.trace(covariance) / size + 4) * identity,
        "full": covariance + 4 * identity,
    }[form]
    expected = np.einsum("ni,ij,nj->n", offsets, np.linalg.inv(covariance), offsets)
    model = Gaussian(covariance=form, noise=2)
    found = scores(model, batch(model, data), QUERIES[:, :size])
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("form", ["spherical", "full"])
def test_without_forgetting_online_is_batch_with_the_divisor_n(form):
    model, n = Gaussian(covariance=form, rate=0), 12
    streamed, fitted = (learn(model, DATA[:n]).moments for learn in (online, batch))
    np.testing.assert_allclose(streamed.mean, fitted.mean, rtol=1e-6)
    np.testing.assert_allclose(
        dense(streamed.covariance), dense(fitted.covariance) * (n - 1) / n, rtol=1e-4
    )


def test_the_online_variance_looks_at_the_data():
    model = Gaussian(covariance="spherical", rate=0)
    for spread in (1, 10):
        data = 100 + spread * (DATA[:, :1] - 120)
        assert model.residual(online(model, data)) == pytest.approx(data.var(), rel=1e-4)


def test_the_least_rate_gives_exponential_weights():
    gains = np.maximum(1 / np.arange(1, len(DATA) + 1), 0.05)
    weights = gains * np.r_[np.cumprod(1 - gains[:0:-1])[::-1], 1]
    moments = online(Gaussian(rate=0.05), DATA).moments
    np.testing.assert_allclose(moments.mean, weights @ DATA, rtol=1e-5)
    expected = np.cov(DATA.T, aweights=weights, bias=True)
    np.testing.assert_allclose(dense(moments.covariance), expected, rtol=1e-3)


def test_a_singular_covariance_gives_finite_scores():
    model = Gaussian(noise=0.01)
    line = np.linspace(0, 255, 50)[:, None] * np.ones(4)
    found = scores(model, online(model, line), QUERIES)
    assert np.isfinite(found).all()
    assert (found > 100).all()


def test_known_intensity_in_rgb_and_hsv():
    def cylinder(colour):
        hue, saturation, value = colorsys.rgb_to_hsv(*colour)
        turn = 255 * saturation * np.exp(2j * np.pi * hue)
        return np.array([turn.real, turn.imag, 0.5 * value])

    known, colours = np.array([20.0, 60, 200]), np.random.default_rng(1).uniform(20, 255, (50, 3))
    for space, convert in [("rgb", np.asarray), ("hsv", cylinder)]:
        model = KnownIntensity(*known, noise=3, value=0.5, space=space)
        expected = [np.sum((convert(colour) - convert(known)) ** 2) / 9 for colour in colours]
        state = jax.tree.map(np.zeros_like, columns(known))
        np.testing.assert_allclose(scores(model, state, colours), expected, rtol=1e-4)


def test_a_known_colour_or_picture_finds_what_is_there_from_the_first_frame():
    screen = np.tile(np.uint8([20, 60, 200]), (24, 32, 1))
    frame = screen.copy()
    frame[4:20, 4:16] = (210, 160, 130)
    for known, shown in [((20, 60, 200), frame), (screen, frame), (93, frame.mean(-1) / 255)]:
        (found,) = jaxbg.stream(jaxbg.presets.known_intensity(known), [shown])
        assert found.mask[6:18, 6:14].all()
        assert not found.mask[:, 19:].any()


def test_hsv_can_ignore_a_shadow_on_the_screen():
    shadow = np.tile(np.uint8([10, 30, 100]), (16, 16, 1))
    for space, is_found in [("rgb", True), ("hsv", False)]:
        detector = jaxbg.presets.known_intensity((20, 60, 200), space)
        (found,) = jaxbg.stream(jaxbg.replace(detector, {"model.value": 0}), [shadow])
        assert (found.mask == is_found).all()


@pytest.mark.parametrize("background", [(1, 2), (0, 0, 300), "blue", np.zeros((4, 4, 2), "u1")])
def test_a_background_that_is_no_colour_is_refused(background):
    with pytest.raises(jaxbg.JaxbgError):
        jaxbg.presets.known_intensity(background)
