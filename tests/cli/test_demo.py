import numpy as np
import pytest

from jaxbg.cli.main import main
from tests.cli.running import pictures


@pytest.mark.slow
def test_demo_shows_the_objects_being_found(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["demo", "--seconds", "4"]) == 0
    video = pictures("jaxbg_demo.mp4")
    scene, found, truth = np.split(video[-1].astype(int), 3, axis=1)
    marked, objects = np.abs(found - scene).sum(axis=2) > 80, truth[..., 0] > 128
    assert len(video) == 100
    assert (marked & objects).sum() > 0.4 * (marked | objects).sum()
