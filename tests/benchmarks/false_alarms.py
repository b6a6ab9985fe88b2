"""Alarm rates before clean-up: python -m tests.benchmarks.false_alarms [$JAXBG_DATA/clips]"""

import itertools
import sys
from pathlib import Path

import numpy as np
from tabulate import tabulate

import jaxbg
from jaxbg.cleanup import Cleanup
from jaxbg.evaluation import scenes
from jaxbg.thresholds import RunningQuantile, Sampled

THRESHOLDS = [Sampled(false_alarm=1e-2), *(RunningQuantile(false_alarm=a) for a in (1e-2, 1e-3))]


def alarm_rates(threshold, frames, settling):
    """Each pixel's rate after `settling` frames, and how much its brightness varies."""
    detector = jaxbg.presets.mittal().replace(threshold=threshold, cleanup=Cleanup())
    masks = (found.mask for found in jaxbg.stream(detector, frames))
    rates = sum(mask.astype(int) for mask in itertools.islice(masks, settling, None))
    changes = np.abs(np.diff(np.float32(frames[-100:]), axis=0)).mean((0, 3))
    return rates / (len(frames) - settling), changes


def report(name, frames, settling):
    for threshold in THRESHOLDS:
        rates, changes = alarm_rates(threshold, frames, settling)
        calm, rough = np.quantile(changes, [0.2, 0.8])
        yield {
            "video": name,
            "frames": f"{settling}-{len(frames)}",
            "threshold": type(threshold).__name__,
            "asked": float(threshold.false_alarm),
            "all": rates.mean(),
            "calmest fifth": rates[changes <= calm].mean(),
            "roughest fifth": rates[changes >= rough].mean(),
        }


if __name__ == "__main__":
    rows = []
    for scene in (scenes.ocean, scenes.traffic):
        rows += report(scene.__name__, list(scene(1500, objects=False).frames()), 500)
    if len(sys.argv) > 1:
        # The stretches of these clips that come before their first object.
        for name, length in (("dynamic/canoe", 800), ("static/office", 570)):
            frames = jaxbg.read_frames(Path(sys.argv[1]) / name / "input", scale=0.5)
            rows += report(name, list(itertools.islice(frames, length)), 400)
    print(tabulate(rows, "keys", floatfmt=".1e"))
