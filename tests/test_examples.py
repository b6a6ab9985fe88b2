import re
import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.slow
def test_one_pixel():
    result = runpy.run_path(str(EXAMPLES / "one_pixel.py"))
    assert result["on_object"] > result["on_water"] + 5
    assert result["image"][24, 32] == pytest.approx(result["scores"][0], abs=1e-3)


@pytest.mark.slow
def test_own_loop():
    result = runpy.run_path(str(EXAMPLES / "own_loop.py"))
    assert result["before"] < 100 < 700 < result["after"]


@pytest.mark.slow
def test_the_examples_in_the_library_page(quick_compilation):
    page = (EXAMPLES.parent / "docs/library.md").read_text(encoding="utf-8")
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert any(mask.any() for mask in names["masks"])


@pytest.mark.slow
def test_a_convolution_is_trained_saved_and_loaded():
    result = runpy.run_path(str(EXAMPLES / "train_a_convolution.py"))
    assert result["before"] + 0.05 < result["after"] == result["reloaded"]
