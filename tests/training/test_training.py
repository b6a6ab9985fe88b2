"""Episodes, examples, and `jaxbg train`."""

from pathlib import Path

import chex
import numpy as np
import pytest

import jaxbg
from jaxbg.cleanup import clues, unet
from jaxbg.cli.main import main
from jaxbg.evaluation import datasets
from jaxbg.evaluation.labels import FOREGROUND
from jaxbg.evaluation.scenes.chance.stage import Stage
from jaxbg.training import descent, episodes, examples
from tests.evaluation.labelled import passing_square, save_cdnet

pytestmark = pytest.mark.usefixtures("quick_compilation")


@pytest.mark.parametrize("seed", range(5))
def test_a_window_on_a_clip_keeps_its_labels_on_its_objects(seed):
    frames, truth = passing_square(40, contrast=150, noise=0)
    source = episodes.Source(datasets.from_arrays(frames, truth), lambda shape: 1)
    window = source.window(Stage(seed, 100, (20, 24)))
    pictures, labels = map(np.stack, zip(*map(window, range(100)), strict=True))
    assert (labels == FOREGROUND).any()
    assert np.mean((pictures[:, 0] > 175) == (labels == FOREGROUND)) > 0.98


def test_only_objects_that_show_are_asked_for_and_small_ones_weigh_more():
    truth, changed, allowed = np.zeros((3, 40, 60), bool)
    truth[:20, :20] = truth[30:35, :5] = truth[:20, 30:50] = True
    changed[:, :25], allowed[:38] = True, True
    ((_, weights),) = examples.labelled([(None, changed, allowed)], [truth])
    assert weights[32, 2] > weights[5, 5] == examples.UNIT == -weights[25, 25]
    assert weights[5, 35] == weights[39, 0] == 0


@pytest.mark.slow
def test_descent_learns_to_read_a_clue():
    random = np.random.default_rng(0)
    planes = random.integers(-100, 100, (6, 8, 8, clues.COUNT), np.int8)
    truth = np.kron(planes[..., 0] > 0, np.ones((2, 2), bool))
    lessons = list(
        map(examples.Example, planes, np.int8(examples.UNIT * (2 * truth - 1)), strict=True)
    )
    *_, network = descent.descend(unet.untrained(32, random), lessons, 60, 0.01, random)
    assert np.mean((unet.log_odds(network, np.float32(planes) / 127) > 0) == truth) > 0.95


@pytest.mark.slow
def test_the_command_gives_the_same_weights_for_the_same_seed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(episodes, "_CHUNKS", (3, 4))
    save_cdnet(Path("clips/square"), *passing_square())
    for output in ("bare.npz", "model.json"):
        assert main(["train", "clips", "--effort", "2e-4", "--seed", "3", "-o", output]) == 0
    network = jaxbg.load_settings("model.json").cleanup.network
    chex.assert_trees_all_equal(network, {k: np.float32(v) for k, v in np.load("bare.npz").items()})
    assert np.any(network["head_bias"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "weights.txt"], "ends in .json or .npz"),
        (["-o", "taken.npz"], "already exists"),
        (["nowhere", "-o", "new.npz"], "no such file"),
        (["--seed", "-1", "-o", "new.npz"], "must not be negative"),
    ],
)
def test_mistakes_are_found_before_any_training(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    Path("taken.npz").write_text("mine")
    assert main(["train", *arguments]) == 1
    assert message in capsys.readouterr().err
    assert Path("taken.npz").read_text() == "mine"


def test_a_narrow_16_bit_clip_is_stretched_as_a_detector_would():
    frames = np.tile(np.linspace(7200, 8400, 32).astype(np.uint16), (3, 24, 1))
    source = episodes.Source(datasets.from_arrays(frames, frames > 8000), lambda shape: 1)
    assert all(np.ptp(frame) > 180 for frame in source.frames)
