import shutil
import signal
import time
from pathlib import Path

import pytest

import jaxbg
from jaxbg.io import Recording, Watch
from jaxbg.io.reading.urls import redact
from tests.cli.cameras import camera
from tests.cli.running import MODEL, detect, rows, spawn, wait_until
from tests.io.footage import crossing, write_video
from tests.io.reading.servers import website

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg serves the stream")


@pytest.fixture
def video(tmp_path):
    return write_video(tmp_path / "gate.mkv", crossing(75, visits=[(50, 70)]), fps=25)


@needs_ffmpeg
@pytest.mark.parametrize("scheme", ["rtsp", "http"])
@pytest.mark.slow
def test_a_camera_is_watched_across_lost_connections(scheme, video, tmp_path):
    events, state = tmp_path / "events.csv", tmp_path / "state.npz"
    with camera(video, scheme) as server:
        outputs = ["--events", events, "--save-state", state, "--clips", tmp_path / "clips"]
        process = spawn(server.url, *outputs, "--gap", 0.5)
        wait_until(lambda: server.plays > 1 and events.exists() and rows(events), process)
        process.send_signal(signal.SIGTERM)
        output, errors = process.communicate()
    assert process.returncode == 128 + signal.SIGTERM
    assert "trying again in 0.5 s" in errors
    assert "frames dropped" in output
    assert output.splitlines()[1].startswith(f"{jaxbg.load(state)[1].count} frames")
    assert rows(events)[0]["file"] == redact(server.url)
    assert rows(events)[0]["date"]
    for path in tmp_path.rglob("*.*"):
        assert b"hunter2" not in path.read_bytes() + f"{path}{output}{errors}".encode()


@needs_ffmpeg
def test_a_slow_reader_gets_new_frames_and_the_rest_are_counted(video):
    with camera(video, "http") as server:
        frames = iter(Recording(server.url))
        first = next(frames).at
        while first.source.dropped < first.number + 20:
            time.sleep(0.05)
        second = next(frames).at
        frames.close()
    assert second.number > 20
    assert second.source.dropped >= second.number - 1


@needs_ffmpeg
def test_a_live_mask_waits_for_no_later_frame(video, monkeypatch):
    read = []
    frames = Recording.__iter__
    monkeypatch.setattr(
        Recording, "__iter__", lambda self: (read.append(f) or f for f in frames(self))
    )
    detector = jaxbg.presets.named(MODEL)
    with camera(video, "rtsp") as server:
        masks = iter(Watch(detector, Recording(server.url)))
        for count in range(1, 4):
            next(masks)
            assert len(read) == count + detector.delay
        masks.close()


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
def test_a_wrong_password_is_reported_and_not_shown(scheme, video, capfd):
    with camera(video, scheme) as server:
        assert detect(server.url.replace("hunter2", "wrong2")) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert "401" in line
    assert "wrong2" not in line


def test_no_output_holds_a_value_from_the_query(video, tmp_path, capfd):
    out = tmp_path / "out"
    out.mkdir()
    outputs = ["--events", out / "e.csv", "--clips", out / "clips", "--report", out / "report"]
    with website(tmp_path) as site:
        urls = [f"{site.url}/{name}?u=admin&p=hunter2.x y" for name in (video.name, "none.mkv")]
        assert detect(*urls, *outputs) == 1
    printed = "".join(capfd.readouterr())
    assert "none.mkv?u=***&p=***: cannot be read as video (the server returned 404" in printed
    assert list(out.rglob("*.mp4"))
    for path in filter(Path.is_file, out.rglob("*")):
        assert b"hunter2" not in path.read_bytes() + f"{path}{printed}".encode()
