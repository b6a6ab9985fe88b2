import json
import sys

import chex
import jax
import numpy as np
import pytest

import jaxbg
from jaxbg import JaxbgError, presets


def assert_same(loaded, detector):
    assert jax.tree.structure(loaded) == jax.tree.structure(detector)
    chex.assert_trees_all_equal(loaded, detector, strict=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "tuned.json"


@pytest.mark.parametrize("name", presets.PRESETS)
def test_every_preset_comes_back_exactly(name, path):
    jaxbg.save_settings(path, presets.named(name))
    assert_same(jaxbg.load_settings(path), presets.named(name))
    assert list(path.parent.iterdir()) == [path]


def test_numbers_are_short_and_exact(path):
    for value, text in [(0.001, "0.001"), (1 / 300, "0.0033333334")]:
        detector = jaxbg.replace(presets.mittal(), {"threshold.false_alarm": value})
        jaxbg.save_settings(path, detector)
        assert f'"false_alarm": {text},' in path.read_text()
        assert_same(jaxbg.load_settings(path), detector)


def test_maps_are_kept_beside_the_file(path):
    rates = np.random.default_rng(0).uniform(1e-3, 1e-2, (6, 8))
    detector = jaxbg.replace(presets.mittal(), {"threshold.false_alarm": rates})
    jaxbg.save_settings(path, detector)
    assert_same(jaxbg.load_settings(path), detector)
    path.with_suffix(".npz").unlink()
    with pytest.raises(JaxbgError, match=r"tuned\.npz: No such file"):
        jaxbg.load_settings(path)


@pytest.mark.parametrize(
    ("entry", "value", "message"),
    [
        ("version", 99, "'version' is 99"),
        ("format", "other", "not a jaxbg settings file"),
        ("detector", None, "detector must be an object"),
        ("detector.model", 3, "model must be an object"),
        ("detector.model.sampels", 3, "'model.sampels': did you mean 'samples'"),
        ("detector.model.samples", "many", "model.samples must be a whole number"),
        ("detector.threshold.false_alarm", 7, "threshold.false_alarm must be at"),
        ("detector.threshold.false_alarm", "0.1", "threshold.false_alarm must be a number"),
        ("detector.threshold.false_alarm", None, "threshold.false_alarm must be a number"),
        ("detector.threshold.class", "jaxbg.thresholds.Sampeld", "'jaxbg.thresholds.Sampled'"),
        ("detector.model.class", "jaxbg.thresholds.Fixed", "model cannot be of class"),
        ("detector.model.class", "this.Model", "import it before loading"),
    ],
)
def test_a_mistyped_entry_is_named(entry, value, message, path):
    jaxbg.save_settings(path, presets.mittal())
    document = place = json.loads(path.read_text())
    *parents, name = entry.split(".")
    for parent in parents:
        place = place[parent]
    place[name] = value
    path.write_text(json.dumps(document))
    with pytest.raises(JaxbgError, match=rf"tuned\.json: .*{message}"):
        jaxbg.load_settings(path)
    assert "this" not in sys.modules


def test_broken_json_names_the_line(path):
    path.write_text('{\n"format": }')
    with pytest.raises(JaxbgError, match="line 2"):
        jaxbg.load_settings(path)
