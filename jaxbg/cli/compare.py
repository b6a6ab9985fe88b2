"""`jaxbg compare`: rank models on unlabelled video, and draw where each does best."""

from __future__ import annotations

import argparse
import itertools
import json
from pathlib import Path

from jaxbg._base.errors import JaxbgError
from jaxbg._base.files import replacing
from jaxbg.cli import options

# The five of Pless et al.'s Fig. 4.
MODELS = (
    "intensity_variance",
    "gaussian",
    "multiple_gaussians",
    "constant_flow",
    "linear_prediction",
)


def _pixel(text: str) -> tuple[int, int]:
    x, _, y = text.partition(",")
    if not (x.isdecimal() and y.isdecimal()):
        raise argparse.ArgumentTypeError(f"expected X,Y in whole pixels, not {text!r}")
    return int(x), int(y)


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"must be a whole number above 0, not {text}")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("video", metavar="VIDEO", help="a video or picture folder of background")
    parser.add_argument(
        "--model",
        metavar="NAME",
        nargs="+",
        action="extend",
        help=f"presets, or .json files of settings (default: {', '.join(MODELS)})",
    )
    parser.add_argument(
        "--pixel",
        metavar="X,Y",
        type=_pixel,
        action="append",
        default=[],
        help="draw the ROC curves at this pixel of the unscaled video; may be repeated",
    )
    parser.add_argument(
        "--frames", metavar="N", type=_count, default=400, help="use the first N (default: 400)"
    )
    options.add_scale(parser)
    parser.add_argument(
        "-o", "--output", metavar="DIR", type=Path, help="write the maps, curves and ranking"
    )
    options.add_overwrite(parser)


def run(args: argparse.Namespace) -> None:
    import numpy as np
    from tabulate import tabulate
    from tqdm import tqdm

    from jaxbg._driver import fitting
    from jaxbg.evaluation import choice, model_plots
    from jaxbg.io.reading.recording import Recording

    options.refuse_existing([args.output], args.overwrite)
    if args.output and args.output.is_file():
        raise JaxbgError(f"{args.output} is a file, but the output is a folder")
    names = list(dict.fromkeys(args.model or MODELS))
    detectors = {Path(name).stem: options.build_detector(name) for name in names}
    if len(detectors) < len(names):
        raise JaxbgError(f"two of {', '.join(names)} have one name: rename a file")

    recording = iter(Recording(args.video, scale=args.scale))
    first = next(recording, None)
    if first is None:
        raise JaxbgError(f"{args.video} has no frames")
    pixels = {f"{x},{y}": _scaled((x, y), first.size, first.pixels.shape) for x, y in args.pixel}
    rest = (frame.pixels for frame in itertools.islice(recording, args.frames - 1))
    frames = fitting.stacked(itertools.chain([first.pixels], rest))

    results = {
        name: choice.suitability(detector, frames, list(pixels.values()))
        for name, detector in tqdm(detectors.items(), unit="model", leave=False, disable=None)
    }
    ranking = choice.ranking(results, pixels)
    print(tabulate(ranking, "keys", floatfmt=".3f"))
    if not args.output:
        return

    learnt = {name: {"roc_area": result.area} | result.maps for name, result in results.items()}
    figures = {"winners": model_plots.winners_figure(results, frames[0], pixels)}
    figures |= {f"{name}/maps": model_plots.maps_figure(learnt[name], name) for name in results}
    if pixels:
        figures["curves"] = model_plots.pixel_curves_figure(results, pixels)
    for stem, figure in figures.items():
        with replacing(args.output / f"{stem}.png") as file:
            figure.savefig(file, format="png")
    for name, maps in learnt.items():
        with replacing(args.output / name / "maps.npz") as file:
            np.savez_compressed(file, allow_pickle=False, **maps)
    with replacing(args.output / "ranking.json") as file:
        file.write(f"{json.dumps(ranking, indent=2)}\n".encode())


def _scaled(
    pixel: tuple[int, int], size: tuple[int, int], shape: tuple[int, ...]
) -> tuple[int, int]:
    (x, y), (width, height) = pixel, size
    if x >= width or y >= height:
        raise JaxbgError(f"pixel {x},{y} is outside the {width}x{height} frame")
    return x * shape[1] // width, y * shape[0] // height
