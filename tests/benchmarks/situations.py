"""How many situations get exactly their right events, with the default detector and rules.

    python -m tests.benchmarks.situations [--seeds FIRST STOP]

It films each kind in `tests/situations.py` once for each seed, as H.264 of several sizes. If
$JAXBG_DATA has a `situations` folder with an `expected.json`, it scores those videos too.
"""

import argparse
import json
import os
import tempfile
from fractions import Fraction
from pathlib import Path

import numpy as np
from tabulate import tabulate

from jaxbg.cli import options
from jaxbg.io import Recording, Watch, find_events
from tests.io.footage import write_video
from tests.situations import KINDS, mistakes, staged

SIZES = [(320, 240), (640, 360), (320, 240), (160, 120), (320, 240)]


def score(detector, video, true, allowed=()):
    events = find_events(Watch(detector, Recording(video), events_only=True))
    missed, spare = mistakes([(e.start_time, e.end_time) for e in events], true, allowed)
    if missed or spare:
        print(f"{video.stem}: missed {missed}, and reported {np.round(spare, 1).tolist()}")
    return [1, not (missed or spare), len(true), len(missed), len(spare)]


def films(kind, seeds, folder):
    for seed in seeds:
        situation, frames = staged(kind, seed, SIZES[seed % len(SIZES)])
        rate, how = Fraction(situation.fps).limit_denominator(10), {"preset": "veryfast"}
        video = Path(folder, f"{kind}_{seed}.mp4")
        write_video(video, list(frames), "libx264", "yuv420p", rate, options=how)
        yield video, situation.events


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, nargs=2, default=[400, 410])
    options.add_model(parser)
    args = parser.parse_args()
    detector, scores = options.detector(args), {}
    with tempfile.TemporaryDirectory() as folder:
        for kind in KINDS:
            filmed = films(kind, range(*args.seeds), folder)
            scores[kind] = [score(detector, *film) for film in filmed]
    scores["all generated"] = [row for rows in scores.values() for row in rows]
    listed = Path(os.environ.get("JAXBG_DATA", ""), "situations", "expected.json")
    if listed.exists():
        scores["in $JAXBG_DATA"] = [
            score(detector, listed.with_name(name), truth["events"], truth["allowed"])
            for name, truth in json.loads(listed.read_text()).items()
        ]
    rows = [[name, *np.sum(rows, axis=0)] for name, rows in scores.items() if rows]
    print(tabulate(rows, ["kind", "films", "right", "true events", "missed", "false"]))


if __name__ == "__main__":
    main()
