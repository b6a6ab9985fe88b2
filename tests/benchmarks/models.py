"""The presets on the real clips in $JAXBG_DATA.

python -m tests.benchmarks.models accuracy [PRESET ...]   F on the nine long clips
python -m tests.benchmarks.models halved [PRESET ...]     the same, detecting at half scale
python -m tests.benchmarks.models fit PRESET              time and peak memory for 1,000 frames
python -m tests.benchmarks.models em                      streaming against batch EM
"""

import dataclasses
import itertools
import os
import resource
import sys
import time
from pathlib import Path

import jax
import numpy as np
from sklearn.mixture import GaussianMixture
from tabulate import tabulate

import jaxbg
from jaxbg import presets
from jaxbg._driver import fitting
from jaxbg.evaluation import datasets, scoring
from tests.models import one_pixel, test_mixture

CLIPS = Path(os.environ["JAXBG_DATA"], "clips")


def first_frames(clip, count, scale=1.0):
    frames = jaxbg.read_frames(CLIPS / clip / "input", scale=scale)
    return np.stack(list(itertools.islice(frames, count)))


def accuracy(names, scale=1.0):
    measured = {name: {} for name in names}
    for clip in datasets.find_clips(CLIPS, scale=scale):
        if clip.category != "short":
            frames = list(clip.frames())
            decoded = dataclasses.replace(clip, frames=frames.copy, truth=dict(clip.truth))
            for name in names:
                score = scoring.evaluate(presets.named(name), decoded)
                measured[name][clip.name] = score.measures.f_measure
    for name, row in measured.items():
        yield {"model": name, "mean": np.mean(list(row.values()))} | row


def halved(names):
    return accuracy(names, scale=0.5)


def fit(names):
    (name,) = names
    frames, start = first_frames("static/highway", 1000), time.perf_counter()
    jax.block_until_ready(jaxbg.fit(presets.named(name), frames))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    yield {"model": name, "seconds": time.perf_counter() - start, "peak GB": peak / 1e9}


def em(_):
    """Held-out −log density, in nats a sample. Runs of ten go in turn to training and testing."""
    detector, model = presets.gaussian(), test_mixture.MODEL
    sources = {"three clusters": [test_mixture.clusters(seed) for seed in range(48)]}
    for name, count in (("canoe", 800), ("fallHalf", 1480)):
        frames = jax.device_put(first_frames(f"dynamic/{name}", count + 2, scale=0.5))
        measure = jax.jit(lambda frames, first: fitting.measure(detector, frames, first))
        jets = np.array([np.array(measure(frames, i))[:, 10::20, 10:160:20] for i in range(count)])
        sources[name] = jets.reshape(count, 4, -1).transpose(2, 0, 1).astype(float)
    for name, pixels in sources.items():
        losses = []
        for rows in pixels:
            train, held_out = rows.reshape(-1, 2, 10, 4).swapaxes(0, 1).reshape(2, -1, 4)
            states = one_pixel.online(model, train), one_pixel.batch(model, train)
            ours = [one_pixel.scores(model, state, held_out).mean() for state in states]
            theirs = GaussianMixture(3, reg_covar=test_mixture.NOISE**2, random_state=0).fit(train)
            losses.append([*ours, -theirs.score(held_out)])
        means = zip(("streaming", "batch", "scikit-learn"), np.mean(losses, 0), strict=True)
        yield {"data": name, "samples": len(train)} | dict(means)


if __name__ == "__main__":
    measurement = {each.__name__: each for each in (accuracy, halved, fit, em)}[sys.argv[1]]
    print(tabulate(measurement(sys.argv[2:] or list(presets.PRESETS)), "keys", floatfmt=".3f"))
