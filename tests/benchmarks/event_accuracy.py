"""Event precision and recall on the labelled clips under $JAXBG_DATA/clips.

    python -m tests.benchmarks.event_accuracy [--model NAME] [--scale S]

A true event is a stretch in which the true masks hold an object, moving or not, at 25 frames/s. An
event is right, or found, if the other list covers at least half of its frames.
"""

import argparse
import os
from pathlib import Path

import numpy as np
from tabulate import tabulate

from jaxbg.cli import options
from jaxbg.io import EventRules, Recording, Watch, find_events, read_picture
from jaxbg.io.images import resize, size_of

FOREGROUND, OUTSIDE = 255, 85
PRESENCE = EventRules(min_area=40, still_area=0, min_length=0.4)


def events(masks, rules=None):
    return [set(range(e.start_frame, e.end_frame + 1)) for e in find_events(masks, rules)]


def covered(these, by_those):
    frames = set().union(*by_those)
    return sum(2 * len(event & frames) >= len(event) for event in these)


def score(clip, detector, scale):
    first, last = map(int, (clip / "temporalROI.txt").read_text().split())
    found, true = [], []
    for frame, mask in Watch(detector, Recording(clip / "input", scale=scale)):
        if first <= frame.at.number + 1 <= last:
            labels = read_picture(clip / "groundtruth" / f"gt{frame.at.number + 1:06d}.png")
            labels = np.atleast_3d(labels)[..., 0]
            found.append((frame, mask & resize(labels != OUTSIDE, size_of(mask))))
            true.append((frame, labels == FOREGROUND))
    found, true = events(found), events(true, PRESENCE)
    return [len(found), covered(found, true), len(true), covered(true, found)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    options.add_model(parser)
    options.add_scale(parser)
    args = parser.parse_args()
    detector = options.detector(args)
    clips = sorted(Path(os.environ["JAXBG_DATA"]).glob("clips/*/*"))
    counts = {c.name: score(c, detector, args.scale) for c in clips if c.parent.name != "short"}
    reported, right, true, found = np.sum(list(counts.values()), axis=0)
    rows = [[name, *row] for name, row in counts.items()]
    print(tabulate(rows, ["clip", "reported", "right", "true", "found"]))
    print(f"precision {right}/{reported}, recall {found}/{true}")


if __name__ == "__main__":
    main()
