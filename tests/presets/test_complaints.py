"""What users of other tools complain about, for `default`, `fast` and `accurate`."""

import numpy as np
import pytest
from scipy import ndimage

import jaxbg
from jaxbg._base import memory
from jaxbg.evaluation import metrics, scenes

SHAPE = (120, 160)
PERSON, INSIDE = np.s_[35:85, 60:84], np.s_[39:81, 64:80]
COAT = np.array([170, 50, 60])


@pytest.fixture(params=["default", "fast", "accurate"])
def detector(request):
    return jaxbg.presets.named(request.param)


def yard(length):
    """A still, textured scene, before the sensor's noise."""
    rng = np.random.default_rng(0)
    grain = ndimage.gaussian_filter(rng.normal(0, 50, SHAPE), 1.5)[..., None]
    patches = ndimage.gaussian_filter(rng.normal(0, 400, (*SHAPE, 3)), (12, 12, 0))
    return np.tile(np.float32(np.array([105, 115, 100]) + grain + patches), (length, 1, 1, 1))


def masks(detector, frames, noise=2):
    noise = noise * np.random.default_rng(1).standard_normal(frames.shape, np.float32)
    video = np.uint8((frames + noise).round().clip(0, 255))
    return np.stack([found.mask for found in jaxbg.stream(detector, video)])


def walk(frames, start):
    """Draw a person who walks in from the left from frame `start`, and return the truth."""
    truth = np.zeros(frames.shape[:3], bool)
    for t in range(start, len(frames)):
        left = 3 * (t - start)
        truth[t, 35:85, left : left + 24] = True
    frames[truth] = COAT
    return truth


def f_measure(found, truth):
    return metrics.count(found, truth).measures().f_measure


def test_the_start_is_not_foreground(detector):
    assert not masks(detector, yard(30)).any()
    assert detector.warmup <= 10


@pytest.mark.parametrize("stays", [1, 100])
def test_what_was_there_at_the_start_leaves_no_lasting_ghost(detector, stays):
    frames = yard(stays + 50)
    frames[:stays, *PERSON] = COAT
    assert not masks(detector, frames)[stays + 30 :].any()


@pytest.mark.parametrize("patience", [60, 300])
def test_someone_who_stops_stays_for_the_time_set(detector, patience):
    frames = yard(patience + 90)
    frames[40:, *PERSON] = COAT
    found = masks(jaxbg.replace(detector, {"admission.patience": patience}), frames)
    assert found[40 : 40 + patience, *INSIDE].all()
    assert not found[patience + 70 :].any()


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda frames: 1.9 * frames, id="light on"),
        pytest.param(lambda frames: 0.25 * frames, id="light off"),
        pytest.param(lambda frames: frames * np.linspace(0.5, 1.8, 160)[:, None], id="a lamp"),
        pytest.param(lambda frames: 255 * (frames / 255) ** 0.7, id="exposure"),
        pytest.param(lambda frames: 250 - 1.5 * frames[..., 1:2], id="infrared"),
    ],
)
def test_a_change_of_light_is_absorbed_within_30_frames(detector, change):
    frames = yard(170)
    truth = walk(frames, 135)
    frames[100:] = change(frames[100:])
    found = masks(detector, frames)
    assert not found[129:135].any()
    assert f_measure(found[135:], truth[135:]) > 0.85


TAKES_IT_FOR_AN_OBJECT = pytest.mark.xfail(strict=True, reason="a limit in docs/accurate.md")


@pytest.mark.parametrize(
    "detector",
    ["default", "fast", pytest.param("accurate", marks=TAKES_IT_FOR_AN_OBJECT)],
    indirect=True,
)
def test_a_cast_shadow_is_mostly_background(detector):
    frames = yard(80)
    truth = walk(frames, 40)
    shadow = np.roll(truth, (22, 26), (1, 2)) & ~truth
    frames *= 1 - 0.4 * ndimage.gaussian_filter(np.float32(shadow), (0, 1, 1))[..., None]
    found = masks(detector, frames)
    assert found[shadow].mean() < 0.25 and found[truth].mean() > 0.95


def test_a_shaking_camera(detector):
    frames = yard(140)
    truth = walk(frames, 100)
    for t, jolt in enumerate(np.random.default_rng(2).normal(0, 2, (len(frames), 2))):
        frames[t] = ndimage.shift(frames[t], (*jolt, 0), order=1, mode="nearest")
        truth[t] = ndimage.shift(truth[t], jolt, order=0)
    assert f_measure(masks(detector, frames)[40:], truth[40:]) > 0.9


def test_rain(detector):
    frames = yard(140)
    truth = walk(frames, 100)
    drops = np.random.default_rng(3).random(truth.shape) < 0.004
    frames[ndimage.maximum_filter1d(drops, 7, axis=1)] += 60
    assert f_measure(masks(detector, frames)[40:], truth[40:]) > 0.9


def test_a_faint_object_shows_in_a_faint_clean_picture(detector):
    frames = np.repeat(110 + 0.2 * (yard(80).mean(-1, keepdims=True) - 110), 3, -1)
    truth = walk(frames.copy(), 50)
    frames[truth] = 132
    assert f_measure(masks(detector, frames, noise=0.5), truth) > 0.8


@pytest.mark.parametrize("noise", [0, 15])
def test_an_empty_scene_with_black_bars_stays_unmarked_whatever_its_noise(detector, noise):
    frames = yard(100)
    frames[:, :, :20] = frames[:, :, -20:] = -100
    assert not masks(detector, frames, noise)[20:].any()


@pytest.mark.parametrize("colour", [(220, 220, 220), (70, 70, 70), (200, 50, 50)], ids=str)
@pytest.mark.slow
def test_accurate_finds_a_plain_object_on_flat_grey(colour):
    detector = jaxbg.presets.accurate()
    frames = np.full((40, *SHAPE, 3), 100, np.float32)
    truth = walk(frames, 12)
    frames[truth] = colour
    assert f_measure(masks(detector, frames), truth) > 0.85


@pytest.mark.slow
@pytest.mark.slow
def test_a_busy_road_stays_a_road(detector):
    empty, frames = yard(1)[0], yard(400)
    truth, paints = (
        np.zeros(frames.shape[:3], bool),
        np.random.default_rng(5).choice([30, 170, 230], (40, 3)),
    )
    for t in range(len(frames)):
        car, along = np.divmod(np.arange(160) - 2 * t, 26)
        truth[t, 60:66] = along < 8
        frames[t, 60:66][:, along < 8] = paints[car][along < 8]
    assert masks(detector, frames)[300:][truth[300:]].mean() > 0.9
    background = 255 * jaxbg.background(detector, jaxbg.fit(detector, np.uint8(frames)))
    assert np.abs(background - empty)[60:66].mean() < 3


@pytest.mark.parametrize("detector", ["default", "fast"], indirect=True)
@pytest.mark.slow
def test_a_person_20_px_tall_is_found_at_720p(detector):
    ground = np.uint8(ndimage.zoom(yard(1)[0], (6, 8, 1), order=1))
    grain = np.random.default_rng(4).integers(0, 6, (800, 1280, 1), np.uint8)

    def frame(t):
        picture = ground + grain[7 * t % 80 :][:720]
        if t >= 30:
            picture[400:420, 300 + t : 307 + t] = (50, 50, 70)
        return picture

    *_, found = jaxbg.stream(detector, map(frame, range(45)))
    assert found.mask[400:420, 344:351].mean() > 0.8 and found.mask.sum() < 2.5 * 140


def on_scene(detector, scene):
    frames, truth = map(np.stack, zip(*scene, strict=True))
    found = np.stack([each.mask for each in jaxbg.stream(detector, frames)])
    return f_measure(found[scene.clean :], truth[scene.clean :])


@pytest.mark.slow
def test_leaves(detector):
    assert on_scene(detector, scenes.traffic(350, clean=200)) > 0.75


@pytest.mark.parametrize(("direction", "speed"), [(0, 1.25), (120, 1.0)])
@pytest.mark.parametrize("name", ["default", "accurate"])
@pytest.mark.slow
def test_camouflage(name, direction, speed):
    scene = scenes.camouflage(direction=direction, speed=speed)
    assert on_scene(jaxbg.presets.named(name), scene) > 0.6


@pytest.mark.parametrize(("name", "limit"), [("default", 500e6), ("fast", 100e6)])
@pytest.mark.slow
def test_a_large_frame_is_shrunk_inside_and_masked_at_its_own_size(name, limit):
    detector, still = jaxbg.presets.named(name), np.uint8(yard(1)[0])
    frame = np.kron(still, np.ones((9, 12, 1), np.uint8))[:1079, :1919]
    entered = frame.copy()
    entered[300:700, 900:1100] = COAT
    results = jaxbg.stream(detector, [frame] * 12 + [entered])
    *_, found = results
    assert f_measure(found.mask, (entered != frame).any(-1)) > 0.9
    assert memory.size_in_bytes(results.state) < limit
