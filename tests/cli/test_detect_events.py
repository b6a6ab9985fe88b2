import csv
import json
import shlex
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

from jaxbg.cli import detect_events
from jaxbg.io import Event, EventFinder, EventHook
from tests.cli.running import detect, pictures, rows, spawn, wait_until
from tests.io.footage import crossing, cut, write_video

pytestmark = pytest.mark.usefixtures("quick_compilation")

FRAMES = crossing(60, visits=[(35, 50)])
RECORD = "import sys; open(sys.argv[1], 'ab').write(sys.stdin.buffer.read())"


@pytest.fixture
def gate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_video("gate.mkv", FRAMES)


def recording_to(path):
    return shlex.join([Path(sys.executable).as_posix(), "-S", "-c", RECORD, str(path)])


def lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def test_regions_add_up_and_the_summary_says_what_they_leave_out(gate, capsys):
    assert detect(gate, "-o", "all") == 0
    assert "1 file, 0.00 hours of video (0:00:06), 1 event\n" in capsys.readouterr().out
    regions = ["--roi", "0,0 0.25,1", "--roi", "0.5,0 1,1", "--exclude", "40,0 47,47"]
    assert detect(gate, "-o", "some", *regions) == 0
    watched = np.repeat([1, 1, 0, 0, 1, 0, 1, 1], 8)
    np.testing.assert_array_equal(pictures("some"), pictures("all") * watched)
    assert "not watched: 37.5% of the frame" in capsys.readouterr().out


def test_a_quiet_run_says_what_it_set_aside(gate, capsys):
    assert detect(gate, "--min-area", 1000) == 0
    output = capsys.readouterr().out
    assert "(0:00:06), 0 events" in output
    assert "finds nothing in its first" in output
    assert int(output.split("set aside:\n")[1].split()[0]) > 0


def test_failed_files_are_counted_once_each(gate, capsys):
    assert detect("lost.mkv", "-o", "masks") == 1
    assert capsys.readouterr().out.splitlines() == [
        "no frames were read, so none was judged",
        "0 files, 0.00 hours of video (0:00:00), 0 events",
        "failed, wholly or in part: 1 of 1 file",
    ]
    short = cut(write_video(Path("short.mkv"), FRAMES), 0.5)
    assert detect(gate, "lost.mkv", short, "--join") == 1
    output = capsys.readouterr().out
    assert "\n2 files, " in output
    assert "in part: 2 of 3 files" in output


def test_regions_that_miss_a_later_file_fail_only_that_file(gate, capsys):
    write_video("small.mkv", FRAMES[:, :16, :16].copy())
    assert detect(gate, "small.mkv", "--zone", "door=20,20 40,40") == 1
    output, errors = capsys.readouterr()
    assert "small.mkv: zone 'door'" in errors
    assert "event 1, in door\n" in output


def test_tables_number_events_across_inputs_and_name_zones_and_clips(gate):
    write_video("yard.mkv", FRAMES)
    zones = ["a;b=0,0 0.2,1", "sky=0,0 1,0.1", "c=0.5,0 0.6,1", "c=0,0 5,5"]
    options = [word for zone in zones for word in ("--zone", zone)]
    assert detect(gate, "yard.mkv", *options, "--events", "e.csv", "--clips", "clips") == 0
    events = rows(Path("e.csv"))
    assert list(events[0])[10:] == ["peak_area", "date", "number", "duration", "zones", "clip"]
    assert [(event["number"], event["duration"]) for event in events] == [
        ("1", "1.5"),
        ("2", "1.5"),
    ]
    assert next(csv.reader([events[1]["zones"]], delimiter=";")) == ["a;b", "c"]
    assert [Path(event["clip"]) for event in events] == sorted(Path("clips").iterdir())


def test_mot_files_hold_the_boxes_counted_from_one(gate):
    write_video("a.mkv", FRAMES[:40])
    write_video("b.mkv", FRAMES[40:])
    assert detect(gate, "--boxes", "boxes.jsonl") == 0
    boxes = lines("boxes.jsonl")
    assert list(boxes[0])[-2:] == ["area", "track"]
    assert len({box["track"] for box in boxes}) == 1
    expected = [
        [b["frame"] + 1, b["track"], b["x"] + 1, b["y"] + 1, b["width"], b["height"], 1, -1, -1, -1]
        for b in boxes
    ]
    assert detect("a.mkv", "b.mkv", "--join", "--boxes", "joined.txt") == 0
    assert np.loadtxt("joined.txt", int, delimiter=",").tolist() == expected
    assert detect(gate, "a.mkv", "--boxes", "each.txt") == 0
    assert np.loadtxt("each_gate.txt", int, delimiter=",").tolist() == expected
    assert np.loadtxt("each_a.txt", int, delimiter=",")[:, 0].tolist() == [36, 37, 38, 39, 40]


def test_the_hook_hears_of_an_end_once_its_clip_is_whole(gate, monkeypatch):
    write_video("long.mkv", crossing(90, visits=[(35, 50)]))
    send, clips_then = EventHook.send, {}

    def noting_the_clip(hook, moment, event):
        if moment == "end":
            clips_then[event.clip] = Path(event.clip).read_bytes()
        send(hook, moment, event)

    monkeypatch.setattr(EventHook, "send", noting_the_clip)
    outputs = ["--events", "e.jsonl", "--clips", "clips", "--on-event", recording_to("calls")]
    assert detect("long.mkv", gate, *outputs, "--gap", 0.2, "--padding", 2) == 0
    calls = lines("calls")
    assert [(call["number"], call.pop("moment")) for call in calls] == [
        *((1, "start"), (1, "end"), (2, "start"), (2, "end"))
    ]
    assert calls[1::2] == lines("e.jsonl")
    assert calls[0]["end_frame"] < calls[1]["end_frame"]
    assert clips_then == {str(path): path.read_bytes() for path in Path("clips").iterdir()}


def test_an_event_confirmed_as_it_ends_still_starts_first(gate, monkeypatch):
    class Late(EventFinder):
        def update(self, frame, boxes):
            return None

        def last_events(self, before=None):
            return [] if before else [Event(gate, 0, 0.0, gate, 1, 0.1, 0, 0, 1, 1, 1, None, 1)]

    monkeypatch.setattr(detect_events, "EventFinder", Late)
    assert detect(gate, "--on-event", recording_to("calls")) == 0
    assert [call["moment"] for call in lines("calls")] == ["start", "end"]


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")
@pytest.mark.slow
def test_the_open_event_ends_after_ctrl_c(tmp_path):
    video, calls = write_video(tmp_path / "gate.mkv", FRAMES), tmp_path / "calls"
    process = spawn("--join", *[video] * 3000, "--gap", 1e6, "--on-event", recording_to(calls))
    wait_until(calls.exists, process)
    process.send_signal(signal.SIGINT)
    output, _ = process.communicate()
    assert process.returncode == 128 + signal.SIGINT
    assert [call["moment"] for call in lines(calls)] == ["start", "end"]
    assert "stopped early" in output
    assert "--on-event: 2 of 2 calls succeeded" in output


def test_a_report_holds_the_dated_event_its_clip_and_the_summary(gate):
    when = ["--started-at", "2027-01-04T18:30+01:00"]
    assert detect(gate, "gone.mp4", "--join", "--report", "week", "--events", "e.csv", *when) == 1
    (row,) = rows(Path("e.csv"))
    assert row["date"] == "2027-01-04T18:30:03.500+01:00"
    assert Path(row["clip"]).parent == Path("week/clips")
    assert len(pictures(row["clip"])) == 45
    page = Path("week/index.html").read_text(encoding="utf-8")
    assert Path(row["clip"]).name in page
    assert "1 event" in page
    assert "gone.mp4: no such file" in page


def test_boxes_are_drawn_on_clips_only_when_asked_for(gate):
    assert detect(gate, "--clips", "plain") == detect(gate, "--clips", "boxed", "--clip-boxes") == 0
    plain, boxed = (pictures(next(Path(name).iterdir())).astype(int) for name in ("plain", "boxed"))
    differences = np.abs(plain - boxed).max((1, 2, 3))
    assert differences[:10].max() < 20
    assert differences[25] > 60


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--clip-boxes"], "give --clips"),
        (["b", "--started-at", "2027-01-04"], "one recording"),
    ],
)
def test_options_that_cannot_work_are_refused(arguments, message, gate, capsys):
    assert detect(gate, *arguments) == 1
    assert message in capsys.readouterr().err
