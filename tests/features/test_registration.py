import numpy as np
import pytest
from scipy import ndimage

import jaxbg
from jaxbg._base import filters, homography
from tests.moved import CORNERS, applied, corner_error, moved_pair, random_motion


def texture(random):
    noise = sum(
        ndimage.gaussian_filter(random.normal(size=(300, 400)), s) * s for s in (1.5, 4, 12)
    )
    return (128 + 60 * noise).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("seed", range(6))
def test_motion_is_found_behind_objects_that_cover_a_quarter_of_the_frame(seed):
    random = np.random.default_rng(seed)
    first, second, truth = moved_pair(texture(random), texture(random), random)
    assert corner_error(jaxbg.camera_motion(first, second), truth) < 0.3


def test_equal_or_flat_frames_have_not_moved_and_unrelated_ones_have_no_motion():
    first, second = (texture(np.random.default_rng(seed))[:240, :320] for seed in range(2))
    for frame in (first, np.full_like(first, 90)):
        assert corner_error(jaxbg.camera_motion(frame, frame), np.eye(3)) < 0.01
    assert np.isnan(jaxbg.camera_motion(first, second)).all()
    with pytest.raises(jaxbg.JaxbgError, match="of one size, not 320x240 grey and 320x100 grey"):
        jaxbg.camera_motion(first, first[:100])


def test_homographies_are_numpys():
    random = np.random.default_rng(0)
    first, second = (random_motion(random, 0.2) for _ in range(2))
    assert corner_error(homography.chained(first, second), second @ first) < 1e-3
    assert corner_error(homography.inverse(first), np.linalg.inv(first)) < 1e-3
    corners = homography.corners(first, (240, 320))
    np.testing.assert_allclose(corners, applied(first, CORNERS)[:2], atol=1e-3)
    # The block at (5, 7) of 4×4 pixels has its middle at (21.5, 29.5).
    small = homography.mapped(homography.shrunk(first, 4), 5.0, 7.0)
    np.testing.assert_allclose(4 * np.array(small) + 1.5, applied(first, [21.5, 29.5, 1])[:2], 1e-5)


@pytest.mark.parametrize("shape", [(2, 9, 7), (2, 1, 1)])
def test_sampling_is_scipys(shape):
    random = np.random.default_rng(0)
    image, (y, x) = random.random(shape, np.float32), 12 * random.random((2, 5, 6), np.float32) - 2
    for order, function in enumerate((filters.nearest, filters.sample)):
        expected = [ndimage.map_coordinates(p, [y, x], order=order, mode="nearest") for p in image]
        np.testing.assert_allclose(function(image, x, y), expected, atol=1e-6)


@pytest.mark.slow
def test_narrow_16_bit_frames_are_stretched():
    random = np.random.default_rng(1)
    *pair, truth = moved_pair(texture(random), texture(random), random)
    assert corner_error(jaxbg.camera_motion(*(7200 + np.uint16(pair))), truth) < 0.3
    scene = 7200 + np.uint16(texture(random))
    flow = jaxbg.optical_flow(scene[:20, 1:33], scene[:20, :32]).mean
    assert np.median(flow[..., 0]) == pytest.approx(1, abs=0.1)
