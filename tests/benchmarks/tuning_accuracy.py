"""Does tuning help on a stretch that it never saw, and more than a search over one threshold?

JAXBG_DATA=... python -m tests.benchmarks.tuning_accuracy [MODEL ...] [--clips NAME ...] [--quick]
"""

import argparse
import time

import numpy as np
from tabulate import tabulate

import jaxbg
from jaxbg._base.parts import settings
from jaxbg.evaluation import scoring
from jaxbg.tuning.selection import direct_settings, level_setting
from tests.benchmarks.stretches import DYNAMIC, f_measure, in_memory, split, ten_frames


def threshold_sweep(detector, clip, stretches):
    """F on each stretch, by row, for each of nine thresholds. The fifth is the preset's."""
    path, steps = level_setting(detector), np.array([-4, -3, -2, -1, 0, 1, 2, 4, 6])
    value = settings(detector)[path].value
    levels = value * 2 ** (steps / 2) if path == "threshold.level" else value + 1.5 * steps
    columns = []
    for level in levels:
        results = list(scoring.detect(jaxbg.replace(detector, {path: level}), clip))
        scores = [scoring.score(results[index] for index in part.truth) for part in stretches]
        columns.append([score.measures.f_measure for score in scores])
    return np.transpose(columns)


def compare(model, name, quick):
    """Test F as given; then searched and tuned, with all labels and with ten."""
    detector, clip = jaxbg.presets.named(model), in_memory(name, scale=0.5)
    labelled, test = split(clip)
    label_sets = [labelled, ten_frames(labelled)]
    *seen, unseen = threshold_sweep(detector, clip, [*label_sets, test])
    row, chosen = [unseen[4]], direct_settings(detector) if quick else None
    for labels, sweep in zip(label_sets, seen, strict=True):
        began = time.perf_counter()
        tuned = jaxbg.tune(detector, labels, chosen).detector
        seconds = time.perf_counter() - began
        row += [unseen[sweep.argmax()], f_measure(tuned, test)]
        print(model, name, np.round(row, 3), f"tuned in {seconds:.0f} s", flush=True)
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["gaussian", "stauffer_grimson", "mittal"])
    parser.add_argument("--clips", nargs="+", default=DYNAMIC)
    parser.add_argument("--quick", action="store_true", help="tune only the direct settings")
    args = parser.parse_args()
    cases = [(model, name) for model in args.models for name in args.clips]
    scores = np.array([compare(*case, args.quick) for case in cases])
    removed = (scores - scores[:, :1]) / (1 - scores[:, :1])
    rows = [[*case, *row] for case, row in zip(cases, scores, strict=True)]
    rows += [["mean F", "", *scores.mean(0)], ["error removed", "", *removed.mean(0)]]
    headers = ["Model", "Clip", "Preset", "Search", "Tuned", "Search, 10", "Tuned, 10"]
    print(tabulate(rows, headers, "github", floatfmt=".3f"))
