"""Telling another program of each event, without ever making detection wait for it."""

import contextlib
import logging
import math
import os
import shlex
import shutil
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import IO, Literal, NamedTuple, Self

import psutil

from jaxbg._base.errors import JaxbgError
from jaxbg.io.events.spans import Event
from jaxbg.io.writing.tables import encoded, json_line

DEFAULT_TIMEOUT = 30.0
GRACE_SECONDS = 5.0
"""When the last wait is cut short, the backlog gets this long, as does each of the last event's
calls."""
_MOST_TIMEOUTS = 3
_POLL_SECONDS = 0.05
_KEPT_OUTPUT_BYTES = 2000

_log = logging.getLogger(__name__)


class _Call(NamedTuple):
    number: int
    done: Future[None]


def split_command(command: str, windows: bool = os.name == "nt") -> list[str]:
    """The words of a command, as a shell would part them. On Windows, a backslash is plain text."""
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if windows:
        words.escape, words.quotes = "", '"'
    try:
        return list(words)
    except ValueError as error:
        raise JaxbgError(f"the event command cannot be read: {str(error).lower()}") from None


class EventHook:
    """Runs a command for each `send`, one at a time and in order. Use it in a `with` block.

    Failures, and the end of what the command prints, go to the "jaxbg" logger.

    Args:
        command: a program and its arguments, as text or as a list. No shell is used.
        timeout: the seconds after which a call is stopped.
        stop: once set, it cuts short the wait at the end of the block.
    """

    def __init__(
        self,
        command: str | Sequence[str],
        timeout: float = DEFAULT_TIMEOUT,
        stop: threading.Event | None = None,
    ) -> None:
        words = split_command(command) if isinstance(command, str) else list(command)
        if not words:
            raise JaxbgError("the event command is empty")
        program = shutil.which(os.path.expanduser(words[0]))  # noqa: PTH111 (Path drops a "./")
        if program is None:
            raise JaxbgError(f"the event command {words[0]!r} is not a program that can be run")
        self._words, self._name = [program, *words[1:]], Path(program).name
        self.timeout, self._stop = timeout, stop or threading.Event()
        self.sent = self.failed = self.dropped = 0
        self._worker = ThreadPoolExecutor(1)
        self._calls: deque[_Call] = deque()
        self._timeouts_in_a_row = 0
        self._abandoned_before = 0.0
        """Calls for events of a lower number are stopped."""

    def send(self, moment: Literal["start", "end"], event: Event) -> None:
        """Queue a call, and return at once. It reads the event's fields and `moment` as JSON."""
        while self._calls and self._calls[0].done.done():
            self._calls.popleft().done.result()
        self.sent += 1
        self._calls.append(_Call(event.number, self._worker.submit(self._run, moment, event)))

    def close(self) -> None:
        """Wait for the calls that are queued, unless they keep timing out or `stop` is set."""
        try:
            self._wait_while_it_works()
            if self._calls and not self._calls[-1].done.done():
                wait([self._calls[-1].done], GRACE_SECONDS)
                # Whoever was told that an event began must hear that it is over.
                self.timeout = min(self.timeout, GRACE_SECONDS)
                self._abandon(before=self._calls[-1].number)
                wait([self._calls[-1].done])
        finally:
            self._abandon(before=math.inf)
            self._worker.shutdown()
            if self.dropped:
                _log.warning("%s: %d waiting call(s) were never run", self._name, self.dropped)

    def summary(self) -> str:
        """How many calls succeeded, failed and were never run, once the hook is closed."""
        problems = {"failed": self.failed, "never run": self.dropped}
        parts = [f"{self.sent - self.failed - self.dropped} of {self.sent} calls succeeded"]
        return ", ".join(parts + [f"{count} {what}" for what, count in problems.items() if count])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _wait_while_it_works(self) -> None:
        notice_at = time.monotonic() + 1
        while self._calls and wait([self._calls[-1].done], _POLL_SECONDS).not_done:
            if self._stop.is_set() or self._timeouts_in_a_row >= _MOST_TIMEOUTS:
                return
            if time.monotonic() > notice_at:
                left = sum(not call.done.done() for call in self._calls)
                _log.warning("%s: waiting for %d call(s); Ctrl-C cuts it short", self._name, left)
                notice_at = math.inf

    def _abandon(self, before: float) -> None:
        # Last first, so that an end is never run after its start was dropped.
        for call in reversed(self._calls):
            if call.number < before and not call.done.cancelled():
                self.dropped += call.done.cancel()
        self._abandoned_before = before

    def _run(self, moment: str, event: Event) -> None:
        message = encoded(json_line(("moment", *Event._fields), (moment, *event)))
        output = bytearray()
        try:
            problem = self._call(message, event.number, output)
        except OSError as error:
            problem = f"could not be run ({error.strerror})"
        if printed := output.decode(errors="replace").strip():
            _log.warning("%s: %s", self._name, printed)
        if problem:
            self.failed += 1
            _log.warning("%s %s, at the %s of event %d", self._name, problem, moment, event.number)

    def _call(self, message: bytes, number: int, output: bytearray) -> str | None:
        """Run the command once, and say what went wrong, if anything did."""
        # It gets a group of its own, or the terminal's Ctrl-C would kill it half-way.
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NEW_PROCESS_GROUP
        process = subprocess.Popen(
            self._words,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            creationflags=flags,
        )
        began = time.monotonic()
        # Either pipe could block for ever, and this thread has to mind the time.
        threading.Thread(target=_feed, args=(process.stdin, message), daemon=True).start()
        reader = threading.Thread(target=_keep_end, args=(process.stdout, output), daemon=True)
        reader.start()
        while time.monotonic() - began < self.timeout and number >= self._abandoned_before:
            with contextlib.suppress(subprocess.TimeoutExpired):
                status = process.wait(_POLL_SECONDS)
                reader.join(4 * _POLL_SECONDS)  # A child that it left running holds the pipe open.
                self._timeouts_in_a_row = 0
                return f"failed with status {status}" if status else None
        _kill_with_children(process)
        reader.join(4 * _POLL_SECONDS)
        self._timeouts_in_a_row += 1
        return f"was stopped after {time.monotonic() - began:.1f} s"


def _feed(pipe: IO[bytes], message: bytes) -> None:
    with contextlib.suppress(OSError), pipe:  # The command need not read it.
        pipe.write(message)


def _keep_end(pipe: IO[bytes], output: bytearray) -> None:
    with pipe:
        while chunk := pipe.read(2**16):
            output[:] = (output + chunk)[-_KEPT_OUTPUT_BYTES:]


def _kill_with_children(process: subprocess.Popen[bytes]) -> None:
    """A script usually hangs in a program that it has started."""
    children = []
    with contextlib.suppress(psutil.Error):
        children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    for child in children:
        with contextlib.suppress(psutil.Error):
            child.kill()
    process.wait()
