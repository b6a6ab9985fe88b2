"""The outputs and the summary of `jaxbg detect`, given made-up masks so that no model is needed."""

import argparse
import threading
from pathlib import Path

import numpy as np
import pytest

from jaxbg._base.errors import JaxbgError
from jaxbg.cli import detect
from jaxbg.cli.detect_outputs import Outputs, without_outputs
from jaxbg.cli.summary import Summary
from jaxbg.io import EventFinder, EventHook, EventRules, Recording, Report, find_events
from jaxbg.io.reading.inputs import find_inputs
from tests.cli.running import rows
from tests.io.report import runs


@pytest.fixture(autouse=True)
def in_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def parsed(line):
    parser = argparse.ArgumentParser()
    detect.add_arguments(parser)
    return parser.parse_args(line.split())


@pytest.mark.parametrize("inputs", [["a.npy"], ["a.npy", "smaller.npy"]])
def test_each_late_event_has_its_row_clip_card_and_calls(inputs, monkeypatch):
    """A glimpse waits 10 s to be believed, so all six are undecided when the frames end."""
    starts = [10, 16, 22, 28, 34, 40]
    masks = np.zeros((45, 120, 200), bool)
    for visit, start in enumerate(starts):
        top = 20 * visit
        masks[start, top : top + 16, 5:21] = masks[start + 1, top : top + 16, 45:61] = True
    frames = np.arange(45, dtype=np.uint8)[:, None, None] * np.ones((120, 200), np.uint8)
    np.save("a.npy", frames)
    np.save("smaller.npy", frames[:2, :60])
    recording, calls = Recording(inputs, fps=5), []
    pairs = [(frame, masks[frame.at.number, : frame.size[1]]) for frame in recording]
    monkeypatch.setattr(EventHook, "send", lambda _, moment, e: calls.append((moment, e.number)))
    args = parsed("a.npy --gap 0.2 --events e.csv --report week --on-event true")
    with Outputs(args, [recording], threading.Event()) as outputs, outputs.taking(recording):
        for frame, mask in pairs:
            outputs.add(frame, mask)
    found = rows(Path("e.csv"))
    assert [int(row["start_frame"]) for row in found] == starts
    assert all(Path(row["clip"]).is_file() for row in found)
    assert [card["number"] for card in outputs.events.page._events] == [1, 2, 3, 4, 5, 6]
    for moment in ("start", "end"):
        assert [number for said, number in calls if said == moment] == [1, 2, 3, 4, 5, 6]
    assert [event.start_frame for event in find_events(pairs, EventRules(gap=0.2))] == starts


def test_the_summary_and_the_page_count_the_same_video():
    summary, page, source = Summary([]), Report("week"), runs.source(fps=1)
    summary.start(0)
    # Frames 2 to 4 are lost to damage, and then the file pauses for a minute.
    for number, time in [(0, 0), (1, 1), (5, 5), (6, 66)]:
        frame = runs.frame(source, time)
        frame = frame._replace(at=frame.at._replace(number=number))
        summary.add(frame, np.zeros(1))
        page.watched(frame)
    assert "(0:00:04)" in summary.lines(EventFinder())[1]
    assert page._coverage.seconds == 4


def test_a_resumed_runs_reports_and_overlays_are_no_footage(caplog):
    footage = ["a.mp4", "seen_by_bob.mp4", "week_9/b.mp4"]
    outputs = ["seen.mp4", "seen_2.mp4", "seen_a.mp4", "week/clips/1.mp4", "week_2/clips/2.mp4"]
    for name in footage + outputs:
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Path("in", name).touch()
    line = "in -o in/seen.mp4 --report in/week"
    kept = without_outputs(parsed(f"{line} --load-state s.npz"), find_inputs(["in"]))
    assert [Path(item.address) for item in kept] == [Path("in", name) for name in footage]
    assert all(name in caplog.text for name in ("week_2", "seen_2.mp4", "seen_a.mp4"))
    with pytest.raises(JaxbgError, match="may be footage"):
        without_outputs(parsed(f"{line} --overwrite"), find_inputs(["in"]))
