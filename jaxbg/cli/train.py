"""`jaxbg train`: train the weights of `accurate` from nothing."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import Any

lazy import numpy as np
lazy from tqdm import tqdm

from jaxbg.cli import options
lazy from jaxbg._base.files import replacing
lazy from jaxbg._saving.settings import maps_path, save_settings
lazy from jaxbg.evaluation.datasets import find_clips
lazy from jaxbg.training.trainer import Trainer, as_stored, with_network


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "clips",
        metavar="CLIP",
        nargs="*",
        help="clips in CDnet's or LASIESTA's format, or trees of them; generated scenes are added",
    )
    add(
        "-o",
        "--output",
        metavar="FILE",
        type=Path,
        required=True,
        help="a .json file for --model, or a .npz file of bare weights, as the package holds them",
    )
    add("--seed", type=int, default=0, help="of every random choice (default: %(default)s)")
    add(
        "--effort",
        metavar="SHARE",
        type=options.positive,
        default=1.0,
        help="scales the numbers of episodes and steps, and so the time and memory",
    )
    options.add_overwrite(parser)


def run(args: argparse.Namespace) -> None:

    def progress(items: Iterable[Any], activity: str, count: int) -> Iterable[Any]:
        return tqdm(items, activity, count, leave=False, disable=None)

    options.check_output(args.output, ".json", ".npz")
    is_bare = args.output.suffix.lower() == ".npz"
    beside = None if is_bare else maps_path(args.output)
    options.refuse_existing([args.output, beside], args.overwrite)
    clips = [clip for path in args.clips for clip in find_clips(path)]
    network = Trainer(args.seed, args.effort, progress).train(clips)
    if is_bare:
        with replacing(args.output) as file:
            np.savez_compressed(file, allow_pickle=False, **as_stored(network))
    else:
        save_settings(args.output, with_network(network))
    print(f"Saved {args.output}" if is_bare else f"Saved; use it with --model {args.output}")
