"""Narrow and stated ranges, other numbers of channels, and pixels without a reading."""

import jax
import numpy as np
import pytest

import jaxbg
from jaxbg import presets
from jaxbg._base import ranges
from tests.small import video

pytestmark = pytest.mark.usefixtures("quick_compilation")

GREY = video()[..., 0]
SQUARE = GREY == 250
THERMAL = (7200 + GREY * (1200 / 255)).round().astype(np.uint16)
DETECTOR = presets.intensity_variance()


def masks(detector, frames, state=None):
    return np.stack([found.mask for found in jaxbg.stream(detector, frames, state)])


def overlap(found, truth=SQUARE):
    return (found & truth).sum() / (found | truth).sum()


def spoilt(frames, where, value):
    frames = frames.copy()
    frames[where] = value
    return frames


@pytest.mark.parametrize(
    "frames",
    [
        THERMAL,
        GREY * np.uint16(16),
        GREY.astype(">u2"),
        spoilt(THERMAL, np.s_[:2], 0),
        spoilt(THERMAL, np.s_[:, -3:], 0),
        spoilt(THERMAL, np.s_[:, 17, 3], 60000),
        THERMAL + np.arange(40, dtype=np.uint16)[:, None, None],
    ],
    ids=["thermal", "12 bits", "8 bits", "blank start", "bar", "hot pixel", "drift"],
)
def test_a_narrow_range_needs_no_option(frames):
    assert overlap(masks(DETECTOR, frames)[20:], SQUARE[20:]) > 0.8


def test_a_dark_picture_of_8_bits_is_not_stretched():
    dark = GREY // 8
    np.testing.assert_array_equal(masks(DETECTOR, dark * np.uint16(257)), masks(DETECTOR, dark))


def test_noise_alone_is_not_stretched_into_objects():
    wall = np.random.default_rng(0).normal(7500, 30, GREY.shape).astype(np.uint16)
    assert not masks(presets.constant_intensity(), wall).any()


def test_the_range_holds_against_an_object_and_follows_a_jump():
    def after(known, frames):
        for frame in frames:
            known = ranges.followed(known, ranges.probes(frame))[0]
        return known

    first = after(ranges.Range.start(True), THERMAL[:20])
    held = after(first, spoilt(np.tile(THERMAL[:20], (5, 1, 1)), np.s_[:, :4], 12000))
    near = 0.04 * np.ptp(first.levels)
    np.testing.assert_allclose(held.levels, first.levels, atol=near)
    jumped = after(held, THERMAL[:20] + 3000)
    np.testing.assert_allclose(jumped.levels, first.levels + 3000, atol=2 * near)


def test_a_narrow_range_is_saved_and_fitted(tmp_path):
    start = jaxbg.stream(DETECTOR, THERMAL[:25])
    list(start)
    jaxbg.save(tmp_path / "a.npz", DETECTOR, start.state)
    later = masks(DETECTOR, THERMAL[25:], jaxbg.load(tmp_path / "a.npz")[1])
    np.testing.assert_array_equal(later, masks(DETECTOR, THERMAL)[25:])
    fitted = jaxbg.fit(DETECTOR, THERMAL[:20])
    assert overlap(masks(DETECTOR, THERMAL[20:], fitted), SQUARE[20:]) > 0.8


@pytest.mark.parametrize(
    ("frames", "levels"), [(270 + GREY / 5, (270, 321)), (GREY.astype(np.int16) - 100, (-100, 155))]
)
def test_a_stated_range_gives_the_masks_of_8_bits(frames, levels):
    stated = DETECTOR.replace(levels=levels)
    np.testing.assert_array_equal(masks(stated, frames), masks(DETECTOR, GREY))
    with pytest.raises(jaxbg.JaxbgError, match="levels="):
        masks(DETECTOR, frames)


def test_a_range_that_cannot_be_right_is_refused():
    with pytest.raises(jaxbg.JaxbgError, match="outside the detector's levels"):
        jaxbg.init(DETECTOR.replace(levels=(270, 321)), GREY[0] / 255)
    with pytest.raises(jaxbg.JaxbgError, match=r"\(low, high\)"):
        DETECTOR.replace(levels=(3, 1))


@pytest.mark.parametrize("name", ["known_intensity", "intensity_variance", "elgammal", "abramson"])
@pytest.mark.slow
def test_copies_of_a_channel_change_no_score(name):
    def scores(frames):
        return jaxbg.scan(detector, jaxbg.init(detector, frames[0]), frames)[1].score[10:]

    detector = presets.named(name)
    np.testing.assert_allclose(scores(np.stack([GREY] * 5, -1)), scores(GREY), 1e-3, 1e-3)


def test_an_object_in_the_last_of_many_channels_is_found():
    frames = np.stack([*(video(20, seed=i).repeat(2, 0)[..., 0] for i in range(11)), GREY], -1)
    assert overlap(masks(DETECTOR, frames)) > 0.7


@pytest.mark.parametrize("resolution", [240, 24])
def test_missing_pixels_cost_next_to_nothing(resolution):
    detector = presets.fast().replace(resolution=resolution)
    frames = video().repeat(2, 1).repeat(2, 2) / np.float32(255)
    random, holed = np.random.default_rng(0), frames.copy()
    holed[random.random(frames.shape[:3]) < 0.1] = np.nan
    holed[:, random.random(frames.shape[1:3]) < 0.05] = np.nan
    holed[:, 32:, 30:] = np.nan
    found = masks(detector, holed)
    assert overlap(found, masks(detector, frames)) > 0.93
    assert not found[:, 32:].any()


def test_a_state_goes_through_orbax(tmp_path):
    orbax = pytest.importorskip("orbax.checkpoint")
    state = jaxbg.init(presets.default(), video()[0])
    with orbax.StandardCheckpointer() as checkpointer:
        checkpointer.save(tmp_path / "state", state)
        checkpointer.wait_until_finished()
        restored = checkpointer.restore(tmp_path / "state", jax.tree.map(np.zeros_like, state))
    assert restored.frame_shape == state.frame_shape
    assert jax.tree.all(jax.tree.map(np.array_equal, restored, state))
