"""What the whole detector does with objects, ghosts and changes of light."""

import numpy as np
import pytest

import jaxbg
from jaxbg.evaluation import datasets, scenes, scoring
from tests.small import small_mittal, video

SHAPE, SQUARE = (60, 80), np.s_[20:40, 30:50]
INSIDE = np.s_[23:37, 33:47]


def wall(length):
    rng = np.random.default_rng(0)
    still = np.linspace(70, 130, SHAPE[1])[:, None] + rng.uniform(-6, 6, (*SHAPE, 3))
    return still + rng.normal(0, 2, (length, *SHAPE, 3))


def masks(frames, **changes):
    results = jaxbg.stream(small_mittal(**changes), np.uint8(frames.clip(0, 255)))
    return np.stack([found.mask for found in results])


def test_an_object_that_stops_stays_for_its_patience_and_is_then_background():
    frames = wall(260)
    frames[30:, *SQUARE] = (200, 60, 40)
    found = masks(frames, admission__patience=150)
    assert found[30:175, *INSIDE].all()
    assert not found[210:].any()


def test_an_object_present_at_the_start_leaves_no_lasting_ghost():
    frames = wall(80)
    frames[:40, *SQUARE] = (200, 60, 40)
    found = masks(frames)
    assert found[41, *INSIDE].all()
    assert not found[65:].any()


def test_a_light_switch_is_absorbed():
    frames = wall(80)
    frames[40:] *= 1.7
    assert not masks(frames)[70:].any()


def test_clean_up_removes_specks_and_fills_cracks():
    frames = video(21, SHAPE)
    frames[20] = frames[19]
    frames[20, *SQUARE] = frames[20, 5, 5] = frames[20, 50, 70] = 255
    frames[20, :, 40] = frames[19, :, 40]
    found = masks(frames, features__blocks="intensity")[20]
    assert found[INSIDE].all() and not found[:12].any() and not found[48:].any()


@pytest.mark.parametrize(("direction", "speed"), [(0, 1.25), (120, 1.0)])
def test_an_object_that_differs_only_in_motion_is_found(direction, speed):
    clip = datasets.from_scene(scenes.camouflage(direction=direction, speed=speed))
    assert scoring.evaluate(jaxbg.presets.mittal(), clip).measures.f_measure > 0.7


def test_a_canoe_on_glittering_water(data):
    clip = datasets.from_cdnet(data / "clips/dynamic/canoe", scale=0.5)
    assert scoring.evaluate(jaxbg.presets.mittal(), clip).measures.f_measure > 0.85
