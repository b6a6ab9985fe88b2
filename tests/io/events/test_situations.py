"""The default detector and rules, on one generated film of each kind of situation."""

import numpy as np
import pytest

import jaxbg
from jaxbg.io import Recording, Watch, find_events
from tests.situations import KINDS, mistakes, staged


@pytest.mark.parametrize("kind", KINDS)
def test_the_right_events_and_no_others(kind, tmp_path):
    situation, frames = staged(kind, seed=101, size=(160, 120))
    np.save(tmp_path / "yard.npy", list(frames))
    masks = Watch(jaxbg.presets.default(), Recording(tmp_path / "yard.npy", fps=situation.fps))
    reported = [(event.start_time, event.end_time) for event in find_events(masks)]
    assert mistakes(reported, situation.events) == ([], [])
