"""What the whole detector does with objects, ghosts and changes of light."""

from operator import attrgetter

import jax
import numpy as np
import pytest

import jaxbg
from jaxbg.evaluation import datasets, scenes, scoring
from jaxbg.models import KernelDensity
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


@pytest.mark.slow
def test_an_object_that_stops_stays_for_its_patience_and_is_then_background():
    frames = wall(260)
    frames[30:, *SQUARE] = (200, 60, 40)
    found = masks(frames, admission__patience=150)
    assert found[30:175, *INSIDE].all()
    assert not found[210:].any()


@pytest.mark.slow
def test_an_object_present_at_the_start_leaves_no_lasting_ghost():
    frames = wall(80)
    frames[:40, *SQUARE] = (200, 60, 40)
    found = masks(frames)
    assert found[41, *INSIDE].all()
    assert not found[65:].any()


@pytest.mark.slow
def test_a_light_switch_is_absorbed():
    frames = wall(80)
    frames[40:] *= 1.7
    assert not masks(frames)[70:].any()


@pytest.mark.parametrize("gain", [2, -0.7], ids=["on", "off"])
@pytest.mark.slow
def test_a_lamp_on_a_plain_wall_is_absorbed(gain):
    y, x = np.indices(SHAPE)
    pool = np.exp(-((x - 40) ** 2 + (y - 30) ** 2) / (2 * 9**2))[..., None] * [1, 0.85, 0.5]
    frames = np.random.default_rng(0).normal(0, 2, (110, *SHAPE, 3)) + 70
    frames[60:] += 70 * gain * pool
    found = masks(frames)
    assert found[60].any() and not found[95:].any()


@pytest.mark.slow
def test_a_passer_by_does_not_keep_a_change_of_light_out_for_good():
    admission = jaxbg.presets.mittal().admission
    picture, margin = np.full((3, *SHAPE), 90, np.float32), np.full(SHAPE, -1, np.float32)
    margin[SQUARE] = 1
    state = admission.init(picture)
    state = state._replace(credit=state.credit + 0.5, learnt=state.learnt + 1000)
    _, admitted = jax.lax.scan(
        lambda state, _: admission.admit(state, margin, margin, picture), state, length=400
    )
    assert not admitted[50, *INSIDE].any() and admitted[-1].all()


@pytest.mark.slow
def test_whitecaps_are_background():
    frames = scenes.ocean(280, objects=False).frames()
    results = jaxbg.stream(jaxbg.presets.mittal(), frames)
    assert max(found.mask.sum() for found in results) < 8


@pytest.mark.slow
def test_clean_up_removes_specks_and_fills_cracks():
    frames = video(21, SHAPE)
    frames[20] = frames[19]
    frames[20, *SQUARE] = frames[20, 5, 5] = frames[20, 50, 70] = 255
    frames[20, :, 40] = frames[19, :, 40]
    found = masks(frames, features__blocks="intensity")[20]
    assert found[INSIDE].all() and not found[:12].any() and not found[48:].any()


@pytest.mark.parametrize(("direction", "speed"), [(0, 1.25), (120, 1.0)])
@pytest.mark.slow
def test_an_object_that_differs_only_in_motion_is_found(direction, speed):
    clip = datasets.from_scene(scenes.camouflage(direction=direction, speed=speed))
    assert scoring.evaluate(jaxbg.presets.mittal(), clip).measures.f_measure > 0.7


def test_mittal_2004_has_none_of_the_departures():
    features, model, threshold = attrgetter("features", "model", "threshold")(
        jaxbg.presets.mittal_2004()
    )
    assert features.flow.misfit == features.scatter == features.sway == threshold.offset == 0
    assert not features.steady and not model.leave_out and threshold.outlier > 1e6
    assert type(model) is KernelDensity and set(model.strides) == {len(model.strides)}
    assert model.chroma == model.intensity == model.flow == 1 and model.samples == 200


@pytest.mark.slow
def test_a_canoe_on_glittering_water(data):
    clip = datasets.from_cdnet(data / "clips/dynamic/canoe", scale=0.5)
    assert scoring.evaluate(jaxbg.presets.mittal(), clip).measures.f_measure > 0.85
