"""A camera that moves. The tests share one size of frame, and so one compiled program."""

import functools

import chex
import numpy as np
import pytest
from scipy import ndimage

import jaxbg
from jaxbg.cli.main import main
from jaxbg.evaluation import metrics, scenes
from tests.cli.running import rows
from tests.io.footage import write_video

MOVING = jaxbg.presets.moving()
HEIGHT, WIDTH = 120, 160


@functools.cache
def world(seed=0):
    random = np.random.default_rng(seed)
    noise = random.normal(size=(HEIGHT, 600, 3))
    noise = sum(ndimage.gaussian_filter(noise, (s, s, 0.6)) * s for s in (1, 3, 8))
    return (110 + 50 * noise).clip(30, 190)


def filmed(lefts, blocks=None, seed=0):
    """Views of the world from these columns. `blocks` holds a yellow block's column, by frame."""
    frames = []
    for index, left in enumerate(lefts):
        scene = world(seed).copy()
        if (x := (blocks or {}).get(index)) is not None:
            scene[50:74, x : x + 16] = 255, 240, 90
        frames.append(scene[:, left : left + WIDTH])
    noise = np.random.default_rng(1).normal(0, 1.5, np.shape(frames))
    return (frames + noise).round().astype(np.uint8)


def run(frames, detector=MOVING, **how):
    found = list(jaxbg.stream(detector, frames, chunk=2, scores=False, **how))
    return jaxbg.Detection._make(map(np.array, zip(*found, strict=True)))


def test_a_walker_is_found_while_the_camera_pans_tilts_and_zooms():
    frames, truths = zip(*scenes.patrol(260), strict=True)
    assert metrics.count(run(frames).mask, truths).measures().f_measure > 0.8
    assert run(scenes.patrol(260, objects=False).frames()).mask.mean() < 0.001


def test_motion_is_reported_and_new_ground_is_not_marked():
    found = run(filmed([0] * 10 + [*range(4, 400, 4)]))
    np.testing.assert_array_equal(found.motion[:10], [np.eye(3)] * 10)
    np.testing.assert_allclose(found.motion[12:, :2, 2], [[-4, 0]] * 97, atol=0.5)
    assert not found.mask.any() and found.ready[10:].all()


def test_a_view_that_comes_back_is_remembered():
    """The block arrived while the camera looked away, so only memory can tell it from the scene."""
    lefts = [0] * 20 + [*range(0, 240, 4), *range(240, 0, -4)] + [0] * 5
    mask = run(filmed(lefts, dict.fromkeys(range(80, len(lefts)), 40))).mask[-1]
    assert mask[52:72, 42:54].mean() > 0.9 and mask.sum() < 1.5 * 24 * 16


def test_a_cut_marks_nothing_and_is_soon_over():
    after = filmed(range(100, 160, 2), {i: 100 + 3 * i for i in range(20, 30)}, seed=1)
    found = run(np.concatenate([filmed(range(0, 60, 2)), after]))
    assert not found.mask[:50].any() and not found.ready[30] and found.ready[42:].all()
    assert found.mask[55, 52:72, 27:39].mean() > 0.9


def test_a_damaged_frame_costs_only_itself():
    frames = filmed(range(0, 80, 2), {32: 120})
    frames[30] = filmed([0], seed=1)[0]
    found = run(frames)
    assert [*np.flatnonzero(~found.ready[10:]) + 10] == [30] and not found.mask[:32].any()
    assert found.mask[32, 52:72, 58:70].mean() > 0.9


def test_bars_and_text_that_are_fixed_to_the_frame_are_not_marked():
    frames = filmed([0] * 20 + [*range(0, 300, 3)])
    frames[:, :, :16] = frames[:, :, -16:] = 4
    frames[:, 8:16, 30:90] = 255 * np.random.default_rng(0).integers(0, 2, (4, 30, 1)).repeat(
        2, 0
    ).repeat(2, 1)
    found = run(frames)
    np.testing.assert_allclose(found.motion[25:, 0, 2], -3, atol=0.6)
    assert found.mask[60:].mean() < 1e-4


@pytest.mark.slow
def test_a_still_camera_over_water_stays_put():
    found = run(scenes.ocean(120, size=(HEIGHT, WIDTH), clean=40).frames())
    np.testing.assert_array_equal(found.motion, [np.eye(3)] * 120)


def test_a_run_resumes_exactly_in_the_middle_of_a_pan(tmp_path):
    frames = filmed([*range(0, 120, 4), *range(120, 0, -4)], {i: 3 * i for i in range(20, 60)})
    first = jaxbg.stream(MOVING, frames[:35], chunk=2, scores=False)
    list(first)
    jaxbg.save(tmp_path / "state.npz", MOVING, first.state)
    detector, state = jaxbg.load(tmp_path / "state.npz")
    resumed, whole = run(frames[35:], detector, state=state), run(frames)
    chex.assert_trees_all_equal(
        (resumed.mask, resumed.motion), (whole.mask[35:], whole.motion[35:])
    )


def test_a_map_is_refused():
    mapped = jaxbg.replace(MOVING, {"threshold.base": np.full((HEIGHT, WIDTH), 3.0)})
    with pytest.raises(jaxbg.JaxbgError, match=r"threshold\.base cannot be a map"):
        jaxbg.init(mapped, filmed([0])[0])


@pytest.mark.usefixtures("quick_compilation")
@pytest.mark.slow
def test_one_setting_makes_a_simple_model_with_a_delay_follow_the_camera():
    detector = jaxbg.presets.gaussian().replace(moving=True)
    mask = run(
        filmed([0] * 30 + [*range(0, 60, 2)], {i: 2 * i for i in range(50, 60)}), detector
    ).mask
    assert detector.delay and not mask[:48].any()
    assert mask[55, 52:72, 62:74].mean() > 0.9 and mask[55].sum() < 2.5 * 24 * 16


@pytest.mark.parametrize(("step", "events"), [(0, 0), (2, 1)], ids=["parked", "followed"])
def test_events_come_from_motion_over_the_ground(tmp_path, step, events):
    """What is parked crosses the frame, and what the camera follows stands still in it."""
    blocks = {i: 170 - 25 * step + step * (i - 30) for i in range(30, 70)}
    video = write_video(tmp_path / "pan.mkv", filmed(range(0, 140, 2), blocks), fps=15)
    tables = ["--events", tmp_path / "events.csv", "--boxes", tmp_path / "boxes.csv"]
    assert main(["detect", *map(str, [video, "--model", "moving", *tables])]) == 0
    assert len(rows(tmp_path / "events.csv")) == events
    boxes = rows(tmp_path / "boxes.csv")
    assert len({box["track"] for box in boxes}) == 1 and len(boxes) > 20
    for box in boxes:
        assert abs(int(box["x"]) - blocks[int(box["frame"])] + 2 * int(box["frame"])) <= 2


@pytest.mark.parametrize("step", [0, 1, 9])
def test_another_model_names_this_one_if_the_camera_moves(tmp_path, capsys, step):
    frames = filmed(step * np.arange(48), {i: 2 * i for i in range(10, 48)})
    video = write_video(tmp_path / "pan.mkv", frames, fps=5)
    assert main(["detect", str(video), "--model", "constant_intensity"]) == 0
    out, err = capsys.readouterr()
    assert out.count("use --model moving") == err.count("use --model moving") == bool(step)
