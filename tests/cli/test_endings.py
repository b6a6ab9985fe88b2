import signal
import sys

import numpy as np
import pytest

import jaxbg
from tests.cli.running import pictures, rows, spawn, wait_until
from tests.io.footage import crossing, write_video

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and limits")


@pytest.fixture
def long_recording(tmp_path):
    """Arguments for a recording of many hours, with one event that never ends."""
    quiet = write_video(tmp_path / "quiet.mkv", crossing(35, visits=[]))
    busy = write_video(tmp_path / "busy.mkv", crossing(20, visits=[(0, 15)]))
    return ["--join", quiet, *[busy] * 3000, "--gap", 1e6]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_a_signal_leaves_every_output_whole(number, long_recording, tmp_path):
    video, events, clips, state = (tmp_path / n for n in ("v.mp4", "e.csv", "clips", "s.npz"))
    outputs = ["-o", video, "--events", events, "--clips", clips, "--save-state", state]
    process = spawn(*long_recording, *outputs)
    wait_until(lambda: any(clips.glob("*.mp4")), process)
    process.send_signal(number)
    output, errors = process.communicate()
    assert (process.returncode, errors) == (128 + number, "")
    count = len(pictures(video))
    assert output.startswith(f"{count} frames")
    assert jaxbg.load(state)[1].count == count
    assert len(rows(events)) == 1
    assert len(pictures(clips)) > 20


def test_state_is_saved_along_the_way_and_survives_a_kill(long_recording, tmp_path):
    state = tmp_path / "s.npz"
    process = spawn(*long_recording, "--save-state", state, "--save-every", 0.001)
    wait_until(state.exists, process)
    process.kill()
    process.communicate()
    assert jaxbg.load(state)[1].count > 0


@pytest.mark.parametrize(("flag", "name"), [("--boxes", "boxes.csv"), ("-o", "seen.mp4")])
@pytest.mark.slow
def test_a_full_disk_keeps_the_results_so_far(flag, name, long_recording, tmp_path):
    # A limit on file size fails a write part-way, as a full disk does.
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))"
    no_cache = "import os; os.environ['JAX_ENABLE_COMPILATION_CACHE'] = 'false'"
    no_cache += "; import sys; sys.dont_write_bytecode = True"
    process = spawn(*long_recording, flag, tmp_path / name, before=f"{limit}\n{no_cache}")
    _, errors = process.communicate()
    assert (process.returncode, errors) == (1, f"jaxbg: {tmp_path / name}: File too large\n")
    if flag == "--boxes":
        assert (tmp_path / name).read_bytes().endswith(b"\r\n")
        assert all(row["area"] for row in rows(tmp_path / name))
    else:
        frames = jaxbg.io.Recording(tmp_path / name, on_damage=lambda error: None)
        assert np.stack([frame.pixels for frame in frames]).shape[0] > 250
