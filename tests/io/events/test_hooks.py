import json
import sys
import threading

import psutil
import pytest

from jaxbg._base.errors import JaxbgError
from jaxbg.io import Event, EventHook
from jaxbg.io.events import hooks

EVENT = Event("夜 $(x).mp4", 1, 0.1, "b.mp4", 2, 0.2, 0, 0, 5, 5, 25, None, 1, 1 / 3, ("door",))
RECORD = "line = sys.stdin.buffer.read(); open('calls', 'ab').write(line)"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(hooks, "GRACE_SECONDS", 0.7)


def python(program):
    return [sys.executable, "-S", "-c", f"import os, sys, time\n{program}"]


def calls(folder):
    return [json.loads(line) for line in (folder / "calls").read_bytes().splitlines()]


def send_events(hook, count):
    for number in range(1, count + 1):
        for moment in ("start", "end"):
            hook.send(moment, EVENT._replace(number=number))


def test_calls_wait_their_turn_while_the_sender_goes_on(tmp_path):
    with EventHook(python(f"while not os.path.exists('go'): time.sleep(0.01)\n{RECORD}")) as hook:
        send_events(hook, 2)
        (tmp_path / "go").touch()
    got = calls(tmp_path)
    assert [(call["number"], call["moment"]) for call in got] == [
        *((1, "start"), (1, "end"), (2, "start"), (2, "end"))
    ]
    assert got[0] == {"moment": "start", **EVENT._asdict(), "duration": 0.333, "zones": ["door"]}
    assert hook.summary() == "4 of 4 calls succeeded"


def test_a_noisy_failure_that_reads_nothing_is_reported_in_brief(caplog):
    with EventHook(python("print('x' * 10**7, flush=True); sys.exit('no route')")) as hook:
        hook.send("start", EVENT._replace(file="x" * 10**6))
    assert "no route" in caplog.text
    assert "failed with status 1, at the start of event 1" in caplog.text
    assert len(caplog.text) < 3000
    assert hook.summary() == "0 of 1 calls succeeded, 1 failed"


def test_a_command_that_always_hangs_is_given_up_on(caplog):
    with EventHook(python("time.sleep(99)"), timeout=0.1) as hook:
        send_events(hook, 200)
    assert hook.failed >= 3 and hook.dropped > 300 and hook.failed + hook.dropped == 400
    assert f"{hook.dropped} waiting call(s) were never run" in caplog.text


def test_after_a_stop_the_last_event_jumps_a_hung_queue(tmp_path):
    hang_once = f"""
if not os.path.exists('child'):
    import subprocess
    child = subprocess.Popen({python("time.sleep(99)")!r})
    open('child', 'w').write(str(child.pid))
    child.wait()
{RECORD}"""
    stop = threading.Event()
    with EventHook(python(hang_once), stop=stop) as hook:
        send_events(hook, 3)
        while not ((tmp_path / "child").exists() and (tmp_path / "child").read_text()):
            stop.wait(0.01)
        child = psutil.Process(int((tmp_path / "child").read_text()))
        stop.set()
    assert [(c["number"], c["moment"]) for c in calls(tmp_path)] == [(3, "start"), (3, "end")]
    assert hook.summary() == "2 of 6 calls succeeded, 1 failed, 3 never run"
    assert not child.is_running() or child.status() == psutil.STATUS_ZOMBIE


def test_commands_are_split_as_on_each_system():
    assert hooks.split_command(r"a\ b 'c d' #1 |", windows=False) == ["a b", "c d", "#1", "|"]
    words = hooks.split_command(r'"C:\My Tools\a.exe" D:\Jo' + "'s", windows=True)
    assert words == [r"C:\My Tools\a.exe", r"D:\Jo's"]


@pytest.mark.parametrize(
    ("command", "message"), [(" ", "empty"), ('a "b', "quotation"), ("./lost", "not a program")]
)
def test_a_bad_command_is_refused_at_once(command, message):
    with pytest.raises(JaxbgError, match=message):
        EventHook(command)
