"""`moving` beside `default` and OpenCV, on the footage in $JAXBG_DATA.

    python -m tests.benchmarks.moving accuracy [PRESET OR PEER...]
    python -m tests.benchmarks.moving speed

"panned" is a window of 60% of each static clip, which pans, tilts and zooms for 300 frames.
"""

import functools
import itertools
import sys

import cv2
import numpy as np
from tabulate import tabulate

import jaxbg
from jaxbg.evaluation import datasets
from tests.benchmarks.flagship import DATA, clips
from tests.benchmarks.objects import figures, whole
from tests.benchmarks.timing import drain, side_by_side

LENGTH, WARM_UP = 300, 60


def windowed(picture, time, size, flags=cv2.INTER_LINEAR):
    zoom = 0.6 + 0.08 * np.sin(time / 60)
    middle = 0.5 + np.array([0.15 * np.sin(time / 35), np.sin(time / 50 + 1) / 12])
    whole = np.array(picture.shape[1::-1])
    view = np.column_stack([np.diag(zoom * whole / size), (middle - zoom / 2) * whole])
    return cv2.warpAffine(picture, view, size, flags=flags | cv2.WARP_INVERSE_MAP)


def panned(clip):
    frames, size = list(clip.frames()), (320, 240)
    start = min(max(min(clip.truth) - WARM_UP, 0), len(frames) - LENGTH)
    scored = [time for time in range(WARM_UP, LENGTH) if start + time in clip.truth]
    truths = {t: windowed(clip.truth[start + t], t, size, cv2.INTER_NEAREST) for t in scored}
    return [windowed(frames[start + t], t, size) for t in range(LENGTH)], [(np.s_[:, :], truths)]


def accuracy(names):
    kinds = {
        "zoom": whole(datasets.find_clips(DATA / "harder/moving")),
        "panned": [panned(clip) for clip in clips("static")],
    }
    for (kind, footage), name in itertools.product(kinds.items(), names or ["moving", "default"]):
        yield {"footage": kind, "model": name} | figures(name, footage)


def speed(names):
    video = list(itertools.islice(jaxbg.read_frames(DATA / "videos/motorway_720p.mp4"), 150))
    for size in (320, 240), (1280, 720):
        frames = [windowed(frame, time, size) for time, frame in enumerate(video)]

        def run(name, frames=frames):
            drain(jaxbg.stream(jaxbg.presets.named(name), frames, scores=False))

        times = side_by_side({name: functools.partial(run, name) for name in ("default", "moving")})
        rates = {name: len(frames) / time for name, time in times.items()}
        yield {"size": size} | rates | {"ratio": rates["moving"] / rates["default"]}


if __name__ == "__main__":
    rows = {"accuracy": accuracy, "speed": speed}[sys.argv[1]](sys.argv[2:])
    print(tabulate(rows, "keys", floatfmt=".3f"))
