import numpy as np
import pytest
from scipy import ndimage

from jaxbg.features import Colour, Derivatives, RecentLevels

FILTERS = ["3-tap", "5-tap-1997", "5-tap", "7-tap"]


def grid(features, size=24):
    return np.mgrid[: features.history, :size, :size].astype(np.float32)


@pytest.mark.parametrize("filters", FILTERS)
def test_derivatives_of_a_ramp_are_its_slopes(filters):
    features = Derivatives(filters=filters, blur=1)
    t, y, x = grid(features)
    video = 50 + 2 * x - y + 3 * t
    jet = features.measure(video[:, None])
    inside = np.s_[5:-5, 5:-5]
    np.testing.assert_allclose(jet.level[inside], video[features.delay][inside], atol=1e-3)
    for plane, slope in [(jet.x, 2), (jet.y, -1), (jet.t, 3)]:
        np.testing.assert_allclose(plane[inside], slope, atol=1e-3)


@pytest.mark.parametrize("filters", FILTERS)
def test_matched_filters_measure_the_speed_of_a_wave(filters):
    features = Derivatives(filters=filters)
    t, _, x = grid(features)
    jet = features.measure((128 + 50 * np.sin(0.5 * (x - 0.7 * t)))[:, None])
    across, change = jet.x[0, 4:-4], jet.t[0, 4:-4]
    assert -(across @ change) / (across @ across) == pytest.approx(0.7, rel=0.01)


def test_derivatives_are_the_published_separable_filters():
    frames = np.random.default_rng(0).uniform(0, 255, (5, 3, 9, 11)).astype(np.float32)
    smooth = np.array([0.037659, 0.249153, 0.426375, 0.249153, 0.037659])
    differ = np.array([-0.109604, -0.276691, 0, 0.276691, 0.109604])
    differ /= differ @ np.arange(5)
    jet = Derivatives(filters="5-tap").measure(frames)
    for plane, along in [(jet.t, 0), (jet.y, 1), (jet.x, 2)]:
        expected = frames.mean(1, dtype=float)
        for axis in range(3):
            taps = differ if axis == along else smooth
            expected = ndimage.correlate1d(expected, taps, axis, mode="nearest")
        np.testing.assert_allclose(plane, expected[2], atol=1e-3)


def test_levels_come_oldest_first_and_colour_can_be_grey():
    frames = np.arange(9, dtype=np.float32).reshape(3, 3, 1, 1)
    assert np.ravel(RecentLevels(order=2).measure(frames)).tolist() == [1, 4, 7]
    assert np.ravel(Colour().measure(frames)).tolist() == [6, 7, 8]
    assert np.ravel(Colour(grey=True).measure(frames)).tolist() == [7]
