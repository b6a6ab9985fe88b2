import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from jaxbg.cli.main import main
from jaxbg.io import read_picture
from tests.io.footage import write_video


@pytest.fixture(autouse=True)
def in_a_folder_with_a_video(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video("gate.mkv", [np.full((240, 320, 3), level, np.uint8) for level in (40, 80, 120)])


def test_the_chosen_frame_is_drawn_on_without_jax():
    program = "import sys, jaxbg.cli.main as cli; print(cli.main(), 'jax' in sys.modules)"
    regions = ["--exclude", "0,0 0.25,1", "--zone", "door=210,110 290,190"]
    command = [sys.executable, "-c", program, "regions", Path("gate.mkv").resolve(), "--at", "0.1"]
    command += ["-o", Path("grid.png").resolve(), *regions]
    output = subprocess.check_output(command, text=True, cwd=Path(__file__).parents[2])
    assert "watched: 75.0%" in output
    assert output.endswith("0 False\n")
    picture = read_picture("grid.png")
    assert picture.shape == (240, 320, 3)
    assert (picture[125, 125] == 80).all()
    assert (picture[125, 100] > 150).all()  # a grid line
    assert picture[125, 70, 0] > 3 * int(picture[125, 70, 1])
    assert tuple(picture[125, 210]) == (0, 230, 255)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gate.mkv --at 9", "no frames from 9 s"),
        ("gate.mkv -o grid.mp4", ".png or .jpg"),
        ("gate.mkv --exclude 0,0;1,1", "nothing to watch"),
        ("gate.mkv -o mine.png", "--overwrite"),
        ("gate.mkv --roi mine.png -o mine.png --overwrite", "also an input"),
        ("mine.png -o mine.png --overwrite", "also an input"),
    ],
)
def test_mistakes_write_nothing(arguments, message, capsys):
    Image.new("L", (320, 240), 255).save("mine.png")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(["regions", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
