"""`events_only` does less work, and finds the same events."""

import numpy as np
import pytest

import jaxbg
from jaxbg.io import Recording, Watch, find_events
from jaxbg.io.reading.lulls import Lull
from tests.io.footage import crossing, write_video

DETECTOR = jaxbg.presets.constant_intensity().replace(resolution=48)
VISITS = (130, 150), (223, 241)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    frames = crossing(300, VISITS).repeat(2, 1).repeat(2, 2)
    return write_video(tmp_path_factory.mktemp("sparing") / "v.mkv", frames, layout="yuv420p")


def test_the_events_are_the_same_from_fewer_and_smaller_frames(video):
    whole, spared = (Watch(DETECTOR, Recording(video), events_only=flag) for flag in (False, True))
    expected, masks = list(find_events(whole)), list(spared)
    found = list(find_events(masks))
    assert [(event.start_frame, event.end_frame + 1) for event in found] == list(VISITS)
    for one, other in zip(found, expected, strict=True):
        assert one[:6] == other[:6]
        np.testing.assert_allclose(one[6:10], other[6:10], atol=2)
    assert [frame.at.number for frame, _ in masks] == list(range(300))
    assert {mask.shape for _, mask in masks} == {(48, 64)}
    assert whole.state.count == 300 and spared.state.count < 220


def test_a_run_that_saves_its_state_spares_nothing(video, tmp_path):
    watch = Watch(DETECTOR, Recording(video), events_only=True, save_to=tmp_path / "state.npz")
    assert {mask.shape for _, mask in watch} == {(96, 128)} and watch.state.count == 300


@pytest.mark.parametrize("plane", [0, 2], ids=["brightness", "colour"])
def test_noise_is_a_repeat_and_a_speck_is_not(plane):
    random, lull = np.random.default_rng(0), Lull()

    def planes():
        return list(random.normal(100, 1, (3, 90, 120)).round().astype(np.uint8))

    assert [lull.is_repeat(planes()) for _ in range(10)] == [False, *[True] * 7, False, True]
    changed = planes()
    changed[plane][41:43, 17] += 15
    assert not lull.is_repeat(changed)
