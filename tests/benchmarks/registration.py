"""The error of `camera_motion` at the corners, with a quarter of the frame covered by objects.

    python -m tests.benchmarks.registration [SEED]

The scenery and the objects are cut from the first frames of the real clips in $JAXBG_DATA.
"""

import sys

import numpy as np
from tabulate import tabulate

import jaxbg
from jaxbg.evaluation.datasets import find_clips
from tests.benchmarks.flagship import DATA
from tests.moved import corner_error, moved_pair

if __name__ == "__main__":
    random = np.random.default_rng(int(sys.argv[1]) if sys.argv[1:] else 0)
    clips = find_clips(DATA / "clips") + find_clips(DATA / "harder")
    stills = {clip.name: next(iter(clip.frames())) for clip in clips}
    rows = []
    for name, still in stills.items():
        others = [other for other in stills.values() if other is not still]
        pairs = (moved_pair(still, others[random.integers(len(others))], random) for _ in range(20))
        errors = [corner_error(jaxbg.camera_motion(*pair), truth) for *pair, truth in pairs]
        rows.append([name, *np.quantile(errors, [0.5, 0.9, 1]), np.mean(np.less(errors, 0.3))])
    rows.append(["Mean", *np.mean([row[1:] for row in rows], 0)])
    print(tabulate(rows, ["Scenery", "Median", "90%", "Worst", "Under 0.3 px"], floatfmt=".3f"))
