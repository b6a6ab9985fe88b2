"""The model of `default` and `fast` against float64 NumPy."""

import jax
import numpy as np
import pytest
from scipy import ndimage

import jaxbg
from jaxbg.admission import Admission
from jaxbg.features import Appearance
from jaxbg.models import Tolerant
from jaxbg.models.noise import Noise
from jaxbg.thresholds import Habitual

pytestmark = pytest.mark.usefixtures("quick_compilation")


def described(picture):
    lifted = picture.mean(-1) + 12
    level, (r, g, b) = np.log(lifted), picture.transpose(2, 0, 1)
    slopes = [ndimage.sobel(level, axis, mode="nearest") / 8 for axis in (1, 0)]
    return level, np.stack(slopes), np.stack([r - g, b - (r + g) / 2]) / lifted


def oracle(model, samples, picture, noise):
    m = jax.tree.map(np.float64, model)
    level, slope, tint = described(picture)
    steps = np.abs(np.diff(tint[:, ::8, ::4])).sum() / tint[0, ::8, ::4].size
    contrast = ((np.abs(slope[:, ::8, ::4]).sum(0).mean() + steps + 0.01) / 0.125) ** m.adaptation
    in_colour = min(contrast, (0.2 + steps / 0.02) ** m.adaptation)
    u = (m.floor * contrast) ** 2 + (m.edge_noise * noise.edges) ** 2
    a = contrast / in_colour * u / (u + (m.level_noise * noise.level) ** 2)
    b = u / (u + (m.colour_noise * noise.colour) ** 2)
    kernels = []
    for their_level, their_slope, their_tint in map(described, samples):
        v = u + (m.noise / np.exp(level)) ** 2
        v += m.sway**2 * (their_slope**2).sum(0) + m.own_sway**2 * (slope**2).sum(0)
        step = level - their_level
        k = np.where(step < 0, m.darker, m.lighter) * in_colour**-1.5
        d = a * np.minimum(m.level / v * step**2, m.light + k * step**2)
        d += b * (m.tint / v + m.steady_tint) * ((tint - their_tint) ** 2).sum(0)
        d += ((slope - their_slope) ** 2).sum(0) / v
        kernels.append((1 + d) ** -4)
    return -np.log(np.mean(kernels, 0))


def detector_of(**settings):
    return jaxbg.Detector(Appearance(), Tolerant(**settings), Habitual(), admission=Admission())


@pytest.mark.parametrize(("exact", "tolerance"), [(True, 1e-5), (False, 0.15)])
@pytest.mark.parametrize("channels", [1, 3])
def test_tolerant_scores(exact, tolerance, channels):
    frames = np.random.default_rng(0).integers(70, 150, (9, 10, 12, channels), np.uint8)
    detector = detector_of(samples=8, exact=exact, adaptation=0.8, sway=0.5, own_sway=0.3)
    state, noise = jaxbg.fit(detector, frames[:8]), Noise(0.05, 0.02, 0.04)
    planes = jax.tree.map(np.full_like, state.model.extra, noise)
    state = state._replace(model=state.model._replace(extra=planes))
    pictures = np.broadcast_to(frames, (9, 10, 12, 3)).astype(float)
    found = jaxbg.step(detector, state, frames[8])[1]
    expected = oracle(detector.model, pictures[:8], pictures[8], noise)
    assert np.abs(found.score - expected).mean() < tolerance


def grey_wall(deviation, length=200):
    return np.random.default_rng(0).normal(120, deviation, (length, 16, 16, 3))


def learnt(frames):
    detector = detector_of(samples=24)
    return detector, jaxbg.fit(detector, np.uint8(frames.round()))


def test_measured_noise_follows_the_sensors_and_not_the_traffic():
    def measured(frames):
        return np.mean(learnt(frames)[1].model.extra, (1, 2))

    quiet, busy = measured(grey_wall(4)), grey_wall(4)
    np.testing.assert_allclose(measured(grey_wall(12)) / quiet, 3, rtol=0.2)
    busy[::10] = np.random.default_rng(1).uniform(0, 255, busy[::10].shape)
    assert (measured(busy) < 1.8 * quiet).all()


@pytest.mark.parametrize("channels", [1, 3])
def test_the_background_is_what_most_samples_show_and_not_their_mean(channels):
    frames = grey_wall(1, 24)[..., :channels]
    frames[::3] = (250, 180, 200)[:channels]
    np.testing.assert_allclose(255 * jaxbg.background(*learnt(frames)), 120, atol=3)
