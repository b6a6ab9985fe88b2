"""`jaxbg compare`: rank models on unlabelled video, and draw where each does best."""

import argparse
import itertools
import json
import logging
import os
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

lazy import numpy as np
lazy from tabulate import tabulate
lazy from tqdm import tqdm

from jaxbg._base.errors import JaxbgError, StateTooLarge, suggest
from jaxbg._base.files import replacing
from jaxbg.cli import comparing, options
lazy from jaxbg._driver import fitting
lazy from jaxbg.evaluation import choice, model_plots, parts
lazy from jaxbg.evaluation.choice import Pixel, Suitability
lazy from jaxbg.evaluation.figures import save_figure
lazy from jaxbg.io.images import convert
lazy from jaxbg.io.reading.recording import Recording

# The five of Pless et al.'s Fig. 4.
MODELS = (
    "intensity_variance",
    "gaussian",
    "multiple_gaussians",
    "constant_flow",
    "linear_prediction",
)


class _Video(NamedTuple):
    """Frames, and the pixels of them that were asked for, by their unscaled X,Y."""

    frames: np.ndarray
    pixels: dict[str, Pixel]


def _pixel(text: str) -> tuple[str, Pixel]:
    video, _, place = text.rpartition(":")
    x, _, y = place.partition(",")
    if not (x.isdecimal() and y.isdecimal()):
        raise argparse.ArgumentTypeError(f"expected [VIDEO:]X,Y in whole pixels, not {text!r}")
    return video, (int(x), int(y))


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"must be a whole number above 0, not {text}")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "videos",
        metavar="VIDEO",
        nargs="+",
        help="videos or picture folders of background; negatives are drawn from all of them",
    )
    comparing.add_models(parser, MODELS)
    parser.add_argument(
        "--pixel",
        metavar="[VIDEO:]X,Y",
        type=_pixel,
        action="append",
        default=[],
        help="draw the ROC curves at this pixel of one unscaled video, or of all; may be repeated",
    )
    parser.add_argument(
        "--frames", metavar="N", type=_count, default=400, help="use the first N (default: 400)"
    )
    options.add_scale(parser)
    parser.add_argument("--grey", action="store_true", help="let every model see only brightness")
    comparing.add_output(parser, "the maps, curves and ranking")


def run(args: argparse.Namespace) -> None:
    comparing.check_output(args)
    names = list(dict.fromkeys(args.model or MODELS))
    comparing.check_distinct(names)
    detectors = {comparing.short_name(name): options.build_detector(name) for name in names}
    videos = _videos(args)

    results: dict[str, dict[str, Suitability]] = {title: {} for title in videos}
    pairs = list(itertools.product(videos, detectors))
    for title, name in tqdm(pairs, unit="fit", leave=False, disable=None):
        (frames, pixels), rest = videos[title], [v.frames for k, v in videos.items() if k != title]
        places = list(pixels.values())
        try:
            results[title][name] = choice.suitability(detectors[name], frames, places, others=rest)
        except StateTooLarge:
            raise
        except JaxbgError as error:
            raise JaxbgError(f"{name} on {title}: {error}") from None

    rankings = {title: choice.ranking(results[title], videos[title].pixels) for title in videos}
    overall = choice.overall_ranking(rankings.values())
    for row in itertools.chain(overall, *rankings.values()):
        used = parts.names(detectors[row["model"]])
        row["bare_parts"] = f"{used['model']} on {used['features']}"
    if len(videos) > 1:
        tables = [*rankings.items(), ("mean of the videos", overall)]
        print("\n\n".join(f"{title}\n{_table(ranking)}" for title, ranking in tables))
    else:
        print(_table(*rankings.values()))
    if args.output:
        _write(args.output, args.figures, videos, results, rankings)
        if len(videos) > 1:
            _write_ranking(args.output, overall)


def _table(ranking: list[dict[str, Any]]) -> str:
    return tabulate(ranking, "keys", floatfmt=".3f")


def _videos(args: argparse.Namespace) -> dict[str, _Video]:
    """The videos by title. They are all grey if one is, since colour alone would give them away."""
    titles = _titles(args.videos)
    asked: dict[str, list[Pixel]] = {path: [] for path in titles}
    for video, pixel in args.pixel:
        paths = [
            path for path in titles if video in ("", titles[path]) or Path(video) == Path(path)
        ]
        if not paths:
            raise JaxbgError(f"--pixel names no video '{video}': {suggest(video, titles.values())}")
        for path in paths:
            asked[path].append(pixel)
    videos = {title: _read(path, asked[path], args) for path, title in titles.items()}

    grey = [title for title, video in videos.items() if video.frames.ndim == 3]
    if grey and len(grey) < len(videos) and not args.grey:
        logging.getLogger(__name__).warning("%s is grey, so all are compared in grey", grey[0])
    if grey or args.grey:
        for title, (frames, pixels) in videos.items():
            planes = [convert(frame, frame.dtype, colour=False) for frame in frames]
            videos[title] = _Video(np.stack(planes), pixels)
    return videos


def _titles(paths: list[str]) -> dict[str, str]:
    """A name for each video. Those that are alike, as CDnet's `input` are, gain their folder's."""
    places = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (a link keeps its name)
    if len(set(places)) < len(places):
        raise JaxbgError("a video is given twice, so it would supply twice its share of negatives")
    names = [place.name if place.is_dir() else place.stem for place in places]
    for prefixes in ([place.parent.name for place in places], range(1, len(places) + 1)):
        counts = Counter(name.casefold() for name in names)
        names = [
            f"{prefix}_{name}" if counts[name.casefold()] > 1 else name
            for prefix, name in zip(prefixes, names, strict=True)
        ]
    return dict(zip(paths, names, strict=True))


def _read(path: str, pixels: list[Pixel], args: argparse.Namespace) -> _Video:
    recording = iter(Recording(path, scale=args.scale))
    first = next(recording, None)
    if first is None:
        raise JaxbgError(f"{path} has no frames")
    scaled = {f"{x},{y}": _scaled(path, (x, y), first.size, first.pixels.shape) for x, y in pixels}
    rest = (frame.pixels for frame in itertools.islice(recording, args.frames - 1))
    return _Video(fitting.stacked(itertools.chain([first.pixels], rest)), scaled)


def _write(
    output: Path,
    suffix: str,
    videos: dict[str, _Video],
    results: dict[str, dict[str, Suitability]],
    rankings: dict[str, list[dict[str, Any]]],
) -> None:
    places, several = {}, len(videos) > 1
    for title, (frames, pixels) in videos.items():
        folder = output / title if several else output
        winners = model_plots.winners_figure(results[title], frames[0], pixels)
        save_figure(folder / f"winners.{suffix}", winners)
        for name, result in results[title].items():
            maps = {"roc_area": result.area} | result.maps
            save_figure(folder / name / f"maps.{suffix}", model_plots.maps_figure(maps, name))
            with replacing(folder / name / "maps.npz") as file:
                np.savez_compressed(file, allow_pickle=False, **maps)
        _write_ranking(folder, rankings[title])
        for label, pixel in pixels.items():
            places[f"{title} at {label}"] = results[title], pixel
    if places:
        save_figure(output / f"curves.{suffix}", model_plots.places_figure(places))


def _write_ranking(folder: Path, ranking: list[dict[str, Any]]) -> None:
    with replacing(folder / "ranking.json") as file:
        file.write(f"{json.dumps(ranking, indent=2)}\n".encode())


def _scaled(path: str, pixel: Pixel, size: tuple[int, int], shape: tuple[int, ...]) -> Pixel:
    (x, y), (width, height) = pixel, size
    if x >= width or y >= height:
        raise JaxbgError(f"{path}: pixel {x},{y} is outside the {width}x{height} frame")
    return x * shape[1] // width, y * shape[0] // height
