import runpy
from pathlib import Path

import numpy as np
import pytest

from jaxbg.evaluation import scenes
from jaxbg.io import read_picture

pytestmark = pytest.mark.usefixtures("quick_compilation")

ROOT = Path(__file__).parents[1]


def script(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


def drawn(folder):
    assert all(read_picture(path).std() > 20 for path in folder.iterdir())
    return sorted(path.stem.removeprefix("figure_") for path in folder.iterdir())


@pytest.fixture
def video(tmp_path):
    """As many frames as the generated runs have, so that their programs serve it too."""
    np.save(tmp_path / "sea.npy", list(scenes.ocean(40, size=(24, 32)).frames()))
    return str(tmp_path / "sea.npy")


@pytest.mark.slow
def test_own_model_finds_the_walker_and_is_the_one_in_the_manual():
    result = script("own_model")
    assert result["f_measure"] > 0.7
    assert result["empty_yard"].shape == (120, 160, 3)
    shown = (ROOT / "docs/own-model.md").read_text("utf-8").split("```python\n")[1].split("```")[0]
    assert shown in (ROOT / "examples/own_model.py").read_text("utf-8")


@pytest.mark.slow
def test_pless_figures(tmp_path, video):
    main = script("pless_figures")["main"]
    main([str(tmp_path / "generated"), "--frames", "40", "--scale", "0.2"])
    assert drawn(tmp_path / "generated") == ["2", "4"]
    main([str(tmp_path / "filmed"), "--video", video, "--pixel", "3", "20"])
    assert drawn(tmp_path / "filmed") == ["2", "4"]
    with pytest.raises(SystemExit):
        main([str(tmp_path / "filmed")])


@pytest.mark.slow
def test_mittal_figures(tmp_path, video):
    example = script("mittal_figures")
    del example["MODELS"]["mittal without flow"]  # It would only be one more program to compile.
    main = example["main"]
    main([str(tmp_path / "generated"), "--frames", "40", "--scale", "0.2"])
    names = [
        f"{number}_{scene}" for number in ("1", "2_3_5", "4") for scene in ("ocean", "traffic")
    ]
    assert drawn(tmp_path / "generated") == names
    main([str(tmp_path / "filmed"), "--clip", video])
    assert drawn(tmp_path / "filmed") == ["1_sea", "2_3_5_sea"]
