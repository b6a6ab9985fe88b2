import json
from pathlib import Path

import numpy as np
import pytest

import jaxbg.tuning
from jaxbg._saving.settings import load_settings, save_settings
from jaxbg.cli.main import main
from tests.evaluation.labelled import (
    colour_distance,
    large_and_small,
    passing_square,
    save_cdnet,
    save_pictures,
    small_detector,
)

pytestmark = pytest.mark.usefixtures("quick_compilation")

TUNE = ["tune", "--model", "blind.json", "-o", "tuned.json"]


@pytest.fixture(autouse=True)
def _footage(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_settings("blind.json", small_detector(level=60.0))
    frames, truth = passing_square(60, contrast=16)
    save_cdnet(tmp_path / "clip", frames, truth)
    np.save("video.npy", frames)
    save_pictures(tmp_path / "truth", truth[30:34], first=31)
    np.save("empty.npy", passing_square(60, contrast=0)[0])


def f_measure(model, capsys):
    capsys.readouterr()
    assert main(["evaluate", "clip", "--model", model, "--json"]) == 0
    return json.loads(capsys.readouterr().out)["overall"]["f_measure"]


@pytest.mark.parametrize("source", [["clip"], ["video.npy", "--truth", "truth"]])
def test_tuned_settings_are_reported_and_serve_as_a_model(source, capsys):
    assert main([*TUNE, *source, "--quick"]) == 0
    printed = capsys.readouterr().out
    assert all(word in printed for word in ("validation", "F before", "threshold.level"))
    assert f_measure("blind.json", capsys) < 0.1 < 0.9 < f_measure("tuned.json", capsys)


def test_tuning_for_objects_reports_and_finds_them(capsys):
    save_settings("high.json", colour_distance(20.0))
    frames, truth = large_and_small()
    np.save("mixed.npy", frames)
    save_pictures(Path("labels"), truth)
    source = ["mixed.npy", "--truth", "labels"]
    assert main([*TUNE, *source, "--model", "high.json", "--quick", "--objects"]) == 0
    printed = capsys.readouterr().out
    row = next(line for line in printed.partition("Found")[2].splitlines() if "validation" in line)
    assert row.split()[2:] == ["0.250", "1.000", "0.000", "1.000", "0.000", "0.000"]


@pytest.mark.slow
def test_a_map_goes_beside_the_file_and_fits_one_size(capsys):
    assert main([*TUNE, "clip", "--settings", "threshold.level", "--threshold-map"]) == 0
    assert Path("tuned.maps.npz").exists()
    assert f_measure("tuned.json", capsys) > 0.9
    assert main(["evaluate", "clip", "--model", "tuned.json", "--scale", "0.5"]) == 1
    assert "threshold.level" in capsys.readouterr().err


def test_background_footage_needs_no_truth():
    assert main([*TUNE, "empty.npy", "--background", "--false-alarm", "0.01"]) == 0
    assert load_settings("tuned.json").threshold.level < 10


def test_an_interrupt_saves_the_best_so_far(monkeypatch, capsys):
    def interrupted(*arguments, progress, **options):
        def stop_at_the_first_gain(activity, best):
            progress(activity, best)
            if best and best.after is not best.before:
                raise KeyboardInterrupt

        return jaxbg.tuning.tuner.tune(*arguments, progress=stop_at_the_first_gain, **options)

    monkeypatch.setattr("jaxbg.cli.tune.tune", interrupted)
    assert main([*TUNE, "clip", "--quick"]) == 130
    assert f_measure("tuned.json", capsys) > f_measure("blind.json", capsys)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["clip", "-o", "blind.json"], "--overwrite"),
        (["clip", "-o", "tuned.txt"], ".json"),
        (["clip", "-o", "video.npy/tuned.json"], "cannot write"),
        (["video.npy"], "--truth"),
        (["video.npy", "--background"], "--false-alarm"),
        (["video.npy", "empty.npy", "--truth", "truth"], "one folder for each"),
        (["clip", "--settings", "cleanup.bais"], "cleanup.bias"),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(arguments, complaint, capsys):
    assert main([*TUNE, *arguments]) == 1
    error = capsys.readouterr().err
    assert complaint in error
    assert error.count("\n") == 1
    assert not Path("tuned.json").exists()
