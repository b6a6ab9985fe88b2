import numpy as np
import pytest
from scipy import ndimage

from jaxbg.io.events.boxes import Box, find_boxes


@pytest.mark.parametrize("shape", [(1, 9), (9, 1), (37, 53)])
@pytest.mark.parametrize("density", [0, 0.1, 0.4, 0.7, 1])
def test_boxes_agree_with_scipy(density, shape):
    mask = np.random.default_rng(0).random(shape) < density
    labels, _ = ndimage.label(mask, np.ones((3, 3)))
    expected = [
        Box(x.start, y.start, x.stop - x.start, y.stop - y.start, (labels == label).sum())
        for label, (y, x) in enumerate(ndimage.find_objects(labels), 1)
    ]
    assert sorted(find_boxes(mask)) == sorted(expected)


def test_boxes_and_their_least_area_are_in_source_pixels():
    mask = np.zeros((10, 20), bool)
    mask[2:5, 3:7] = mask[8, 15] = True
    assert find_boxes(mask, min_area=17, size=(80, 40)) == [Box(12, 8, 16, 12, 192)]
