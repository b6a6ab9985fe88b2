import numpy as np
import pytest

import jaxbg
from tests.presets.test_moving import filmed
from tests.small import video

pytestmark = pytest.mark.usefixtures("quick_compilation")

RGB = video()
BGR = np.ascontiguousarray(RGB[..., ::-1])
SIMPLE = jaxbg.presets.constant_intensity()


def test_its_masks_are_those_of_stream():
    subtractor = jaxbg.BackgroundSubtractor()
    assert subtractor.getBackgroundImage() is None
    masks = [subtractor.apply(frame) for frame in BGR]
    expected = [found.mask for found in jaxbg.stream(jaxbg.presets.default(), RGB)]
    np.testing.assert_array_equal(masks, np.uint8(expected) * 255, strict=True)
    assert masks[-1].any() and masks[-1].flags.writeable
    assert np.abs(subtractor.getBackgroundImage() - BGR[:20].mean(0)).mean() < 4


def test_it_fills_the_array_that_it_is_given_and_drops_alpha():
    subtractor, out = jaxbg.BackgroundSubtractor(SIMPLE), np.zeros(RGB.shape[1:3], np.uint8)
    for frame in BGR[:30]:
        assert subtractor.apply(np.dstack([frame, frame[..., 0]]), out) is out
    assert (out[7:12, 11:16] == 255).all()
    assert subtractor.getBackgroundImage().shape == BGR[0].shape


def test_learning_rates_of_0_and_1():
    subtractor = jaxbg.BackgroundSubtractor(SIMPLE)
    for frame in BGR[:10]:
        subtractor.apply(frame, learningRate=0)
    assert all(subtractor.apply(BGR[0] + 100, None, 0).all() for _ in range(100))
    subtractor.apply(BGR[0] + 100, learningRate=1)
    assert not any(subtractor.apply(BGR[0] + 100).any() for _ in range(10))


def test_a_bad_frame_is_named_and_loses_nothing():
    subtractor = jaxbg.BackgroundSubtractor(SIMPLE)
    for frame in BGR[:25]:
        subtractor.apply(frame)
    for frame, message in ((None, "end of a video"), (BGR[0, 1:], "24x19")):
        with pytest.raises(jaxbg.JaxbgError, match=message):
            subtractor.apply(frame)
    assert subtractor.apply(BGR[25]).any()


@pytest.mark.slow
def test_a_frozen_moving_detector_outlasts_a_lost_view():
    subtractor = jaxbg.BackgroundSubtractor(SIMPLE.replace(moving=True))
    for frame in filmed([0] * 15):
        subtractor.apply(frame)
    background = subtractor.getBackgroundImage()
    for frame in [*filmed([0] * 5, seed=1), *filmed([0] * 3, {2: 40})]:
        mask = subtractor.apply(frame, learningRate=0)
    assert np.abs(np.float32(subtractor.getBackgroundImage()) - background).mean() < 1
    assert mask[52:72, 42:54].all() and mask.mean() < 10
