"""What scoring adds to the time of detection, on a clip whose every frame has truth.

JAXBG_DATA=... python -m tests.benchmarks.scoring_cost
"""

import collections
import itertools
import os
import shutil
import tempfile
import time
from pathlib import Path

import jaxbg
from jaxbg.evaluation import datasets
from jaxbg.evaluation.scoring import evaluate

FIRST, LENGTH, REPEATS = 470, 640, 4


def overheads(detector, clip):
    jobs = {
        "detection": lambda: collections.deque(jaxbg.stream(detector, clip.frames()), 0),
        "with measures": lambda: evaluate(detector, clip),
        "with curves too": lambda: evaluate(detector, clip, curves=True),
    }
    best = dict.fromkeys(jobs, float("inf"))
    for _, (name, job) in itertools.product(range(REPEATS), jobs.items()):
        began = time.perf_counter()
        job()
        best[name] = min(best[name], time.perf_counter() - began)
    plain = best.pop("detection")
    added = (f"{name} {seconds / plain - 1:+.0%}" for name, seconds in best.items())
    return f"{LENGTH / plain:.0f} frames/s; {', '.join(added)}"


if __name__ == "__main__":
    highway = Path(os.environ["JAXBG_DATA"], "clips/static/highway")
    with tempfile.TemporaryDirectory() as folder:
        for kind, name in [("input", "in{:06d}.jpg"), ("groundtruth", "gt{:06d}.png")]:
            Path(folder, kind).mkdir()
            for file in map(name.format, range(FIRST, FIRST + LENGTH)):
                shutil.copy(highway / kind / file, Path(folder, kind))
        files, mixture = datasets.from_cdnet(folder), jaxbg.presets.stauffer_grimson()
        print("from files:", overheads(mixture, files))
        arrays = datasets.from_arrays(list(files.frames()), files.truth)
        print("in memory: ", overheads(mixture, arrays))
