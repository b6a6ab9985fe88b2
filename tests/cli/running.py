"""Running `jaxbg detect`, in this process or as a process of its own."""

import csv
import subprocess
import sys
import time

import numpy as np

from jaxbg.cli.main import main
from jaxbg.io import read_frames

MODEL = "constant_intensity"


def detect(*arguments):
    return main(["detect", "--model", MODEL, *map(str, arguments)])


def spawn(*arguments, before=""):
    """Start the command in a new Python, after the statements in `before`."""
    program = f"{before}\nimport sys, jaxbg.cli.main\nsys.exit(jaxbg.cli.main.main())"
    command = [sys.executable, "-c", program, "detect", "--model", MODEL, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def wait_until(condition, process, patience=300):
    """Wait for something that `process` does. The limit only ends a test that would hang."""
    for _ in range(patience * 20):
        if condition():
            return
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)
    process.kill()
    raise TimeoutError(process.communicate())


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def pictures(path):
    return np.stack(list(read_frames(path)))
