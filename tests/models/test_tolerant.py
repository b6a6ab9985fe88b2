"""The model of `default` and `fast` against float64 NumPy."""

import jax
import numpy as np
import pytest
from scipy import ndimage

import jaxbg
from jaxbg.features import Appearance
from jaxbg.models import Tolerant
from jaxbg.thresholds import Habitual

pytestmark = pytest.mark.usefixtures("quick_compilation")


def look_of(picture):
    lifted = picture.mean(-1) + 12
    level, (r, g, b) = np.log(lifted), picture.transpose(2, 0, 1)
    slopes = [ndimage.sobel(level, axis, mode="nearest") / 8 for axis in (1, 0)]
    return level, np.stack(slopes), np.stack([r - g, b - (r + g) / 2]) / lifted


def oracle(model, samples, picture):
    m = jax.tree.map(np.float64, model)
    level, slope, tint = look_of(picture)
    greyness = 1 / (1 + (np.abs(tint[:, ::8, ::8]).sum(0).mean() / 0.01) ** 2)
    kernels = []
    for their_level, their_slope, their_tint in map(look_of, samples):
        v = (m.noise / np.exp(level)) ** 2 + m.floor**2
        v += m.sway**2 * (their_slope**2).sum(0) + m.own_sway**2 * (slope**2).sum(0)
        step = level - their_level
        d = np.minimum(
            m.level / v * step**2, m.light + np.where(step < 0, m.darker, m.lighter) * step**2
        )
        d *= 1 + m.night * greyness / (1 + (picture[::8, ::8].mean() / 90) ** 8)
        d += (m.tint / v + m.steady_tint) * ((tint - their_tint) ** 2).sum(0)
        d += ((slope - their_slope) ** 2).sum(0) / v
        kernels.append((1 + (1 + m.grey * greyness) * d) ** -4)
    return -np.log(np.mean(kernels, 0))


@pytest.mark.parametrize(("exact", "tolerance"), [(True, 1e-5), (False, 0.25)])
@pytest.mark.parametrize("channels", [1, 3])
def test_tolerant_scores_and_background(exact, tolerance, channels):
    frames = np.random.default_rng(0).integers(70, 150, (9, 10, 12, channels), np.uint8)
    detector = jaxbg.Detector(Appearance(), Tolerant(samples=8, exact=exact), Habitual())
    state = jaxbg.fit(detector, frames[:8])
    pictures = np.broadcast_to(frames, (9, 10, 12, 3)).astype(float)
    found = jaxbg.step(detector, state, frames[8])[1]
    expected = oracle(detector.model, pictures[:8], pictures[8])
    assert np.abs(found.score - expected).mean() < tolerance
    np.testing.assert_allclose(
        255 * jaxbg.background(detector, state), frames[:8].mean(0).squeeze(), atol=2
    )
