import runpy
from pathlib import Path

import pytest


@pytest.mark.slow
def test_a_bare_gradient_loop_improves_later_frames():
    result = runpy.run_path(str(Path(__file__).parents[2] / "examples/tune_with_your_own_loop.py"))
    assert result["after"] > result["before"] + 0.01
