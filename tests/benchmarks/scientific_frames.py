"""F on `canoe` and `highway` as narrow uint16, and with pixels that have no reading.

python -m tests.benchmarks.scientific_frames
"""

import os
from pathlib import Path

import numpy as np
from scipy import ndimage
from tabulate import tabulate

import jaxbg
from jaxbg.evaluation import datasets, metrics


def grey(frame):
    return frame.mean(2).round().astype(np.uint8)


def versions(shape):
    random = np.random.default_rng(0)

    def patches():
        field = ndimage.gaussian_filter(random.random(shape), 3)
        return field > np.quantile(field, 0.9)

    def without(where):
        return lambda frame, _: np.where(where()[..., None], np.nan, frame / np.float32(255))

    def thermal(drift):
        return lambda frame, t: np.uint16((7200 + drift * t + grey(frame) / 255 * 1200).round())

    dead = random.random(shape) < 0.05
    return {
        "grey": lambda frame, _: grey(frame),
        "7200-8400": thermal(0),
        "drifting": thermal(0.5),
        "12 bits": lambda frame, _: grey(frame) * np.uint16(16),
        "colour": lambda frame, _: frame,
        "5% dead": without(lambda: dead),
        "10% at random": without(lambda: random.random(shape) < 0.1),
        "10% in patches": without(patches),
    }


def row(path, name):
    clip = datasets.from_cdnet(Path(os.environ["JAXBG_DATA"], "clips", path))
    frames, result = list(clip.frames()), {"clip": path, "model": name}
    for version, change in versions(frames[0].shape[:2]).items():
        found = jaxbg.stream(
            jaxbg.presets.named(name), map(change, frames, range(len(frames)), strict=True)
        )
        masks = [each.mask for each in found if int(each.index) in clip.truth]
        result[version] = metrics.count(masks, clip.truth.values()).measures().f_measure
    return result


if __name__ == "__main__":
    paths, names = ("dynamic/canoe", "static/highway"), ("default", "intensity_variance")
    print(tabulate([row(path, name) for path in paths for name in names], "keys", floatfmt=".3f"))
