"""Flow against the truth: python -m tests.benchmarks.flow_accuracy $JAXBG_DATA/flow"""

import sys
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from scipy import stats
from tabulate import tabulate

import jaxbg


def measure_pair(folder):
    (truth_file,) = folder.glob("*.flo")
    number = int(truth_file.stem.removeprefix("flow"))
    frames = [iio.imread(folder / f"frame{n:02d}.png", mode="L") for n in (number, number + 1)]
    truth = np.fromfile(truth_file, np.float32)[3:].reshape(*frames[0].shape, 2)
    known = np.abs(truth).max(-1) < 1e9
    flow = jaxbg.optical_flow(*frames)
    found, truth = np.asarray(flow.mean)[known], truth[known]
    variance = np.einsum("nii->n", np.asarray(flow.covariance)[known])
    error = np.linalg.norm(found - truth, axis=1)
    lengths = np.sqrt(((found**2).sum(1) + 1) * ((truth**2).sum(1) + 1))
    cosine = np.clip(((found * truth).sum(1) + 1) / lengths, -1, 1)
    fifths = np.array_split(error[np.argsort(variance)], 5)
    return {
        "pair": folder.name,
        "angular error": np.degrees(np.arccos(cosine)).mean(),
        "rank correlation": stats.spearmanr(variance, error).statistic,
        "error of surest fifth": fifths[0].mean(),
        "error of least sure fifth": fifths[-1].mean(),
    }


if __name__ == "__main__":
    rows = [measure_pair(folder) for folder in sorted(Path(sys.argv[1]).iterdir())]
    print(tabulate(rows, "keys", floatfmt=".2f"))
    print(f"mean angular error {np.mean([row['angular error'] for row in rows]):.2f}")
