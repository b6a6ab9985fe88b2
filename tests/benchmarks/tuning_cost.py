"""The tuner's time in plain passes over the clip, and its peak memory.

A plain pass is `jaxbg.stream` over the clip's files, once compiled. Tuning's time includes its
compilation.

JAXBG_DATA=... python -m tests.benchmarks.tuning_cost [MODEL] [--frames N] [--scale S] [--all]
"""

import argparse
import itertools
import os
import resource
from pathlib import Path

import jaxbg
from jaxbg.evaluation import datasets
from jaxbg.tuning import direct_settings
from tests.benchmarks.timing import seconds

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="mittal")
    parser.add_argument("--frames", type=int, default=1000)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--all", action="store_true", help="tune the default set of settings")
    args = parser.parse_args()
    detector = jaxbg.presets.named(args.model)
    folder = Path(os.environ["JAXBG_DATA"], "clips/static/highway")
    clip = datasets.from_cdnet(folder, scale=args.scale).labelled_only(range(args.frames))

    def plain_pass(frames):
        for _ in jaxbg.stream(detector, itertools.islice(clip.frames(), frames)):
            pass

    chosen = None if args.all else direct_settings(detector)
    tuning = seconds(lambda: jaxbg.tune(detector, clip, chosen))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    plain_pass(1)
    plain = seconds(lambda: plain_pass(args.frames))
    print(
        f"tuning {tuning:.1f} s, a pass {plain:.1f} s: {tuning / plain:.1f} passes; {peak:.2f} GB"
    )
