"""Timing rivals in turn, so that a busy moment slows them all alike."""

import statistics
import time
from collections import deque


def seconds(run):
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def side_by_side(runs, rounds=5):
    """The median seconds of each named run, after a first round that compiles and warms up."""
    times = [{name: seconds(run) for name, run in runs.items()} for _ in range(rounds + 1)][1:]
    return {name: statistics.median(row[name] for row in times) for name in runs}


def drain(results):
    deque(results, maxlen=0)
