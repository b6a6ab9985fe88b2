"""What the tuning benchmarks share: real clips in memory, with a stretch held out for testing."""

import os
from pathlib import Path

import numpy as np

from jaxbg.evaluation import datasets
from jaxbg.evaluation.scoring import evaluate

DYNAMIC = ("canoe", "fallHalf", "traffic")


def in_memory(name, scale):
    """A clip of the `dynamic` category whose truth is scaled with its frames."""
    clip = datasets.from_cdnet(Path(os.environ["JAXBG_DATA"], "clips/dynamic", name), scale=scale)
    frames = np.stack(list(clip.frames()))
    every = round(1 / scale)
    truth = {
        i: labels[every // 2 :: every, every // 2 :: every].copy()
        for i, labels in clip.truth.items()
    }
    return datasets.from_arrays(frames, truth, name)


def split(clip):
    """A clip to tune on, and one to test on: the last third of the frames with foreground."""
    showing = [index for index, labels in clip.truth.items() if (labels == 255).any()]
    cut = showing[2 * len(showing) // 3]
    return clip.labelled_only(range(cut)), clip.labelled_only(range(cut, len(clip.numbers)))


def ten_frames(clip):
    """Ten labelled frames, evenly spread over those that show foreground."""
    showing = [index for index, labels in clip.truth.items() if (labels == 255).any()]
    return clip.labelled_only(showing[int((i + 0.5) * len(showing) / 10)] for i in range(10))


def f_measure(detector, clip):
    return evaluate(detector, clip).measures.f_measure
