import dataclasses
import subprocess
import sys

import jax
import numpy as np
import pytest

import jaxbg
from jaxbg._base.parts import settings


def test_replace_changes_one_setting_and_leaves_the_original():
    detector = jaxbg.presets.mittal()
    changed = jaxbg.replace(detector, {"threshold.false_alarm": 1e-3, "model.strides": [2, 2]})
    assert changed.threshold.false_alarm == np.float32(1e-3)
    assert changed.model.strides == (2, 2)
    assert detector.threshold.false_alarm != changed.threshold.false_alarm
    assert all(leaf.dtype == np.float32 for leaf in jax.tree.leaves(changed))
    with pytest.raises(dataclasses.FrozenInstanceError):
        detector.resolution = 100


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("threshold.false_alram", 0.1, "did you mean 'threshold.false_alarm'"),
        ("samples", 10, "did you mean 'model.samples'"),
        ("threshold.false_alarm", 2, "threshold.false_alarm must be at least 1e-09 and at most"),
        ("threshold.offset", float("nan"), "threshold.offset must be finite"),
        ("features.noise", "high", "features.noise must be a number"),
        ("model.samples", 2.5, "model.samples must be a whole number"),
        ("model.samples", 0, "model.samples must be at least 2"),
        ("model.estimator", "hybird", "did you mean 'hybrid'"),
        ("features.blocks", [], "needs at least one value"),
        ("model", 3, "is a part"),
    ],
)
def test_bad_settings_are_named(path, value, message):
    with pytest.raises(jaxbg.JaxbgError, match=message):
        jaxbg.replace(jaxbg.presets.mittal(), {path: value})


def test_every_setting_takes_its_own_value_back():
    detector = jaxbg.presets.mittal()
    again = jaxbg.replace(detector, {path: row.value for path, row in settings(detector).items()})
    assert jax.tree.structure(again) == jax.tree.structure(detector)


def test_jit_tells_apart_classes_with_the_same_fields():
    run = jax.jit(lambda part: part.value * part.FACTOR)
    for factor in range(150):

        class Twin(jaxbg.Part):
            FACTOR = factor
            value: float = jaxbg.setting(1.0, "a number")

        assert run(Twin()) == factor


def test_the_core_loads_lazily_and_changes_no_jax_setting():
    program = """
import sys, jaxbg
assert "jax" not in sys.modules
import jax
before = dict(jax.config.values)
jaxbg.presets.mittal(), jaxbg.stream, jaxbg.fit
assert before == {name: jax.config.values[name] for name in before}
assert not {"av", "imageio", "matplotlib", "PIL"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
