"""`default` and `fast` on the real clips in $JAXBG_DATA.

python -m tests.benchmarks.flagship accuracy   F on every clip, and on generated scenes
python -m tests.benchmarks.flagship parts      F with each part switched off
python -m tests.benchmarks.flagship fit        `jaxbg.tune` on the nine long clips
python -m tests.benchmarks.flagship left_out   the same from neutral values, leaving clips out
"""

import functools
import itertools
import os
import sys
from pathlib import Path

import numpy as np
from tabulate import tabulate

import jaxbg
from jaxbg import presets
from jaxbg._base import parts
from jaxbg.evaluation import datasets, scenes, scoring
from jaxbg.evaluation.objects import pooled

DATA = Path(os.environ["JAXBG_DATA"])
SWITCHED_OFF = {
    "nothing": {},
    "motion": {"model.anywhere": 0, "model.in_flow": 0},
    "tolerance of light": {"model.still.light": 100},
    "colour": {"model.still.tint": 0, "model.still.steady_tint": 0},
    "contrast": {"model.still.adaptation": 0},
    "noise": {f"model.still.{kind}_noise": 0 for kind in ("edge", "level", "colour")},
    "per-pixel level": {"threshold.gain": 0},
    "fine scale": {"cleanup.fine_bias": -2},
    "roughness": {
        f"cleanup.{name}": 0
        for name in ("rough", "flicker", "clutter", "fine_clutter", "fine_spread")
    },
    "hole filling": {"cleanup.fill": 0},
    "outline test": {"admission.haste": 1e6},
    "holding objects out": {"admission.patience": 1},
}
NEUTRAL = {
    "threshold.base": 3,
    "threshold.gain": 0.5,
    "cleanup.softness": 1,
    "cleanup.bias": -1,
    "cleanup.wide": 1,
    "cleanup.rough": 10,
    "cleanup.flicker": 1,
    "cleanup.fill": 0.5,
    "cleanup.fine_bias": -0.3,
}


@functools.cache
def clips(*kinds):
    """Decoded once. By default, the nine long clips."""
    folders = [DATA / "clips" / kind for kind in kinds or ("bootstrap", "dynamic", "static")]
    found = itertools.chain.from_iterable(map(datasets.find_clips, folders))
    return [datasets.from_arrays(list(c.frames()), dict(c.truth), c.name) for c in found]


def f_measures(detector, chosen):
    return {clip.name: scoring.evaluate(detector, clip).measures.f_measure for clip in chosen}


def mean_f(detector, chosen):
    return np.mean(list(f_measures(detector, chosen).values()))


def generated(*names):
    made = [(getattr(scenes, name)(), name) for name in names]
    return [
        datasets.from_arrays(list(s.frames()), dict(datasets.from_scene(s).truth), name)
        for s, name in made
    ]


def accuracy(names):
    chosen = {"long": clips(), "short": clips("short")}
    chosen["generated"] = generated("camouflage", "ocean", "traffic", "light_change")
    for kind, members in chosen.items():
        scores = {name: f_measures(presets.named(name), members) for name in names}
        for clip in members:
            yield {"clip": clip.name} | {name: row[clip.name] for name, row in scores.items()}
        yield {"clip": f"mean, {kind}"} | {n: np.mean(list(r.values())) for n, r in scores.items()}


def switched_off(_):
    kinds = {"long": clips(), "short": clips("short"), "camouflage": generated("camouflage")}
    kinds["water and trees"] = generated("ocean", "traffic")
    for part, changes in SWITCHED_OFF.items():
        detector = jaxbg.replace(presets.default(), changes)
        scores = {
            kind: [scoring.evaluate(detector, clip) for clip in c] for kind, c in kinds.items()
        }
        objects = pooled(s.objects for s in scores["long"]).measures()
        yield (
            {"switched off": part}
            | {kind: np.mean([s.measures.f_measure for s in row]) for kind, row in scores.items()}
            | {"small found": objects.small_object_recall, "blobs": objects.false_blobs_per_frame}
        )


def tuned(detector, chosen):
    return jaxbg.tune(detector, chosen, list(NEUTRAL), cache_bytes=2**31).detector


def fit(names):
    for name in names:
        before = presets.named(name)
        for stage, detector in (("before", before), ("after", tuned(before, clips()))):
            values = {path: float(parts.settings(detector)[path].value) for path in NEUTRAL}
            yield {"model": name, "stage": stage, "mean F": mean_f(detector, clips())} | values


def left_out(names):
    """Three folds, each of which leaves out one clip of every kind."""
    for name in names:
        start, scores = jaxbg.replace(presets.named(name), NEUTRAL), {}
        for fold in range(3):
            others = [clip for i, clip in enumerate(clips()) if i % 3 != fold]
            scores |= f_measures(tuned(start, others), clips()[fold::3])
        means = {"untuned": mean_f(start, clips()), "left out": np.mean(list(scores.values()))}
        yield {"model": name} | means | scores


if __name__ == "__main__":
    table = {"parts": switched_off} | {f.__name__: f for f in (accuracy, fit, left_out)}
    print(tabulate(table[sys.argv[1]](sys.argv[2:] or ["default", "fast"]), "keys", floatfmt=".3f"))
