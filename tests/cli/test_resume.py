import json
import signal
from pathlib import Path

import numpy as np
import pytest

from jaxbg.cli.locks import claiming
from jaxbg.io import Recording, read_picture
from tests.cli.running import detect, pictures, rows, spawn, wait_until
from tests.io.footage import crossing, write_pictures, write_video

pytestmark = pytest.mark.usefixtures("quick_compilation")

FRAMES = crossing(60, visits=[(35, 50)])
OUTPUTS = ["-o", "masks", "--events", "e.csv", "--boxes", "b.jsonl", "--clips", "clips"]
RESUME = ["--load-state", "s.npz", "--save-state", "s.npz"]


@pytest.fixture(autouse=True)
def days(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video("monday.mkv", FRAMES)
    write_video("tuesday.mkv", FRAMES[20:])


def files():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("more", [[], ["--overwrite"]])
def test_a_resumed_run_adds_to_every_output(more, capsys):
    assert detect("monday.mkv", *OUTPUTS, "--report", "page", "--save-state", "s.npz") == 0
    before = files()
    assert detect("tuesday.mkv", *OUTPUTS, "--report", "page", *RESUME, *more) == 0
    after = files()
    assert all(after[name].startswith(data) for name, data in before.items() if name != "s.npz")
    assert [path.name for path in sorted(Path("masks").iterdir())][-1] == "000100.png"
    assert "000061.png" in capsys.readouterr().out
    events = [(row["file"], row["number"], row["clip"][6:10]) for row in rows(Path("e.csv"))]
    assert events == [("monday.mkv", "1", "0001"), ("tuesday.mkv", "2", "0002")]
    boxes = [json.loads(line) for line in Path("b.jsonl").read_bytes().splitlines()]
    tracks = {(box["track"], box["file"]) for box in boxes}
    assert len(tracks) == len(dict(tracks)) >= 2
    assert Path("page_2/index.html").exists()


def test_the_rest_of_the_same_file_keeps_its_numbers():
    assert detect("monday.mkv", "-o", "whole") == 0
    assert detect("monday.mkv", "-o", "masks", "--end", 4, "--save-state", "s.npz") == 0
    assert detect("monday.mkv", "-o", "masks", "--start", 4, *RESUME) == 0
    assert len(list(Path("masks").iterdir())) == 60
    np.testing.assert_array_equal(pictures("masks")[42:], pictures("whole")[42:])


def test_what_cannot_be_appended_to_gets_the_next_name():
    outputs = ["-o", "seen.mp4", "--boxes", "tracks.txt"]
    assert detect("monday.mkv", *outputs, "--save-state", "s.npz") == 0
    assert detect("tuesday.mkv", *outputs, *RESUME) == 0
    assert [len(pictures(name)) for name in ("seen.mp4", "seen_2.mp4")] == [60, 40]
    assert Path("tracks_2.txt").stat().st_size


def test_a_table_keeps_its_own_columns_and_another_table_is_refused(capsys):
    assert detect("monday.mkv", "--save-state", "s.npz") == 0
    Path("e.csv").write_text("\ufefffile,start_frame,start_time,note\na.mp4,1,0.1,fox", "utf-8")
    assert detect("tuesday.mkv", "--events", "e.csv", *RESUME) == 0
    lines = Path("e.csv").read_text("utf-8").splitlines()
    assert lines[1:] == ["a.mp4,1,0.1,fox", "tuesday.mkv,15,1.5,"]
    Path("e.csv").write_text("file;start_frame;start_time\n")
    before = files()
    assert detect("tuesday.mkv", "--events", "e.csv", *RESUME) == 1
    assert "separator" in capsys.readouterr().err
    assert files() == before


@pytest.mark.parametrize(
    ("option", "name"), [("-o", "masks"), ("--events", "e.csv"), ("--save-state", "s.npz")]
)
def test_an_output_that_another_run_is_writing_is_refused(option, name, capsys):
    before = files()
    with claiming(Path(name), is_folder=name == "masks"):
        assert detect("monday.mkv", option, name, "--overwrite") == 1
    assert f"{name} is being written by another run" in capsys.readouterr().err
    assert files() == before


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="Windows has no hang-ups")
def test_a_hang_up_ends_a_run_in_good_order(capsys):
    np.save("long.npy", np.tile(FRAMES, (200, 1, 1, 1)))
    heeding = "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)"
    process = spawn("long.npy", "-o", "masks", "--save-state", "s.npz", before=heeding)
    wait_until(Path("masks/000002.png").exists, process)
    assert detect("monday.mkv", "-o", "masks", "--overwrite") == 1
    assert "another run" in capsys.readouterr().err
    process.send_signal(signal.SIGHUP)
    process.communicate()
    assert process.returncode == 128 + signal.SIGHUP
    assert Path("s.npz").exists()


@pytest.mark.parametrize("kind", ["pictures", "stream"])
def test_a_change_of_size_starts_a_new_model_and_loses_nothing(kind, caplog):
    larger = crossing(60, visits=[(35, 50)], size=(80, 64))
    if kind == "pictures":
        source = write_pictures(Path("frames"), [*FRAMES, *larger])
    else:
        videos = (write_video(Path("part.h264"), x, "libx264", "yuv420p") for x in (FRAMES, larger))
        parts = [video.read_bytes() for video in videos]
        (source := Path("both.h264")).write_bytes(b"".join(parts))
    assert detect(source, *OUTPUTS, "--report", "page", "--zone", "left=0,0 0.3,1") == 0
    assert "from 64x48 to 80x64" in caplog.text
    shapes = [read_picture(path).shape for path in sorted(Path("masks").iterdir())]
    assert shapes == [(48, 64)] * 60 + [(64, 80)] * 60
    events = rows(Path("e.csv"))
    assert [(row["start_frame"], row["zones"]) for row in events] == [
        ("35", "left"),
        ("95", "left"),
    ]
    assert all(len(list(Recording(row["clip"]))) > 15 for row in events)
    assert detect(source, "-o", "seen.mp4") == 0
    assert len(pictures("seen.mp4")) == 120


def test_outputs_below_an_input_folder_are_not_read_back(capsys):
    Path("tuesday.mkv").unlink()
    for _ in range(2):
        assert detect(".", "-o", "masks", "--clips", "clips", "--overwrite") == 0
        assert "1 file, " in (printed := capsys.readouterr()).out
    assert "masks: passed over" in printed.err


def test_outputs_may_lie_within_one_another():
    inside = ["--events", "out/e.csv", "--clips", "out/clips", "-o", "out/masks"]
    assert detect("monday.mkv", "--report", "out", *inside) == 0
    assert not list(Path().rglob("*.lock"))


def test_thumbnails_after_the_video_do_not_replace_its_state():
    write_pictures(Path("thumbnails"), FRAMES[:3, ::2, ::2])
    assert detect("monday.mkv", "thumbnails", "--join", "--save-state", "s.npz") == 0
    assert detect("tuesday.mkv", *RESUME) == 0
