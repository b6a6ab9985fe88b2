"""Presets beside OpenCV, on the motorway video in $JAXBG_DATA, with frames already in memory.

    python -m tests.benchmarks.same_work [PRESET ...]

Both sides give masks alone. The peer is also timed on frames of the preset's working size.
"""

import functools
import itertools
import sys

import cv2
from tabulate import tabulate

import jaxbg
from tests.benchmarks.flagship import DATA
from tests.benchmarks.timing import drain, side_by_side

GSOC, MOG2 = cv2.bgsegm.createBackgroundSubtractorGSOC, cv2.createBackgroundSubtractorMOG2
# For each preset: its peer, the side of the peer's median, and the sizes.
CASES = {
    "default": (GSOC, 0, [(320, 240), (1280, 720)]),
    "accurate": (GSOC, 0, [(320, 240), (1280, 720)]),
    "fast": (MOG2, 0, [(320, 240), (1280, 720)]),
    "stauffer_grimson": (MOG2, 5, [(640, 480), (1920, 1080)]),
}
PIXELS, FEWEST = 20e6, 48


def peer_run(make, median, frames):
    peer = make()

    def run():
        masks = map(peer.apply, frames)
        drain((cv2.medianBlur(mask, median) for mask in masks) if median else masks)

    return run


def row(name, size):
    (make, median, _), detector = CASES[name], jaxbg.presets.named(name)
    count, factor = max(round(PIXELS / size[0] / size[1]), FEWEST), detector.factor(size)
    working = tuple(-(-side // factor) for side in size)
    video = itertools.islice(jaxbg.read_frames(DATA / "videos/motorway_720p.mp4"), count)
    frames = [cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in video]
    stream = functools.partial(jaxbg.stream, detector, frames, scores=False)
    drain(learning := stream())
    state = learning.state
    runs = {"jaxbg": lambda: drain(stream(state)), "peer": peer_run(make, median, frames)}
    if factor > 1:
        small = [cv2.resize(frame, working, interpolation=cv2.INTER_AREA) for frame in frames]
        runs["peer, working size"] = peer_run(make, median, small)
    rates = {key: count / time for key, time in side_by_side(runs, rounds=3).items()}
    ratio = rates["jaxbg"] / rates["peer"]
    return {"preset": name, "size": size, "working size": working, "ratio": ratio} | rates


if __name__ == "__main__":
    rows = [row(name, size) for name in sys.argv[1:] or CASES for size in CASES[name][2]]
    print(tabulate(rows, "keys", floatfmt=".2f"))
