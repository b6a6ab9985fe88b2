"""`jaxbg evaluate`: score models, or another tool's masks, against truth."""

from __future__ import annotations

import argparse
import functools
import itertools
import json
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxbg._base.errors import JaxbgError
from jaxbg._base.files import replacing
from jaxbg.cli import options

if TYPE_CHECKING:
    from jaxbg.evaluation.datasets import Clip
    from jaxbg.evaluation.scoring import Result

    Contender = Callable[[Clip], Iterable[Result]]

# Each figure's heading and format.
_COLUMNS = {
    "recall": ("Recall", ".4f"),
    "specificity": ("Specificity", ".4f"),
    "false_positive_rate": ("FPR", ".5f"),
    "false_negative_rate": ("FNR", ".4f"),
    "percent_wrong": ("PWC", ".3f"),
    "precision": ("Precision", ".4f"),
    "f_measure": ("F", ".4f"),
    "roc_area": ("ROC area", ".4f"),
    "average_precision": ("PR area", ".4f"),
    "best_f_measure": ("Best F", ".4f"),
    "object_recall": ("Found", ".3f"),
    "small_object_recall": ("Small", ".3f"),
    "medium_object_recall": ("Medium", ".3f"),
    "large_object_recall": ("Large", ".3f"),
    "false_blobs_per_frame": ("Blobs", ".2f"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        metavar="PATH",
        help="a clip in CDnet's format or a tree of them; with --truth, a video or picture folder",
    )
    parser.add_argument(
        "--truth", metavar="DIR", type=Path, help="true masks for some or all of the frames"
    )
    add_first_number(parser)
    scored = parser.add_mutually_exclusive_group()
    scored.add_argument(
        "--model",
        metavar="NAME",
        nargs="+",
        action="extend",
        help=f"presets, or .json files of settings (default: {options.DEFAULT_MODEL})",
    )
    scored.add_argument("--masks", metavar="DIR", type=Path, help="score these masks instead")
    options.add_set(parser)
    options.add_scale(parser)
    parser.add_argument("--curves", action="store_true", help="add the areas under the curves")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    parser.add_argument(
        "-o",
        "--output",
        metavar="DIR",
        type=Path,
        help="write curves, error pictures, and masks laid out for a CDnet submission",
    )
    options.add_overwrite(parser)


def add_first_number(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--first-number",
        metavar="N",
        type=int,
        help="the number in the name of the first frame's mask (default: 1, or its picture's own)",
    )


def run(args: argparse.Namespace) -> None:
    from jaxbg.evaluation import datasets

    if args.masks and (args.changes or args.curves or args.scale != 1):
        raise JaxbgError("--set, --scale and --curves need a model: --masks are scored as they are")
    if args.output and args.output.is_file():
        raise JaxbgError(f"{args.output} is a file, but the output is a folder")
    options.refuse_existing([args.output], args.overwrite)
    if args.truth:
        numbering = {"scale": args.scale, "first_number": args.first_number}
        clips = [datasets.from_video(args.path, args.truth, **numbering)]
    else:
        clips = datasets.find_clips(args.path, scale=args.scale)
    contenders = _recorded(args, clips) if args.masks else _models(args)

    reports = {}
    for name, contender in contenders.items():
        folder = args.output
        if folder and len(contenders) > 1:
            folder /= Path(name).stem
        reports[name] = _report(name, contender, clips, folder, args)
    document = {"models": reports} if len(reports) > 1 else reports[name]
    text = json.dumps(without_nan(document), indent=2)
    print(text if args.json else "\n\n".join(map(_table, reports.values())))
    if args.output:
        with replacing(args.output / "scores.json") as file:
            file.write(f"{text}\n".encode())


def _models(args: argparse.Namespace) -> dict[str, Contender]:
    from jaxbg.evaluation.scoring import detect

    names = list(dict.fromkeys(args.model or [options.DEFAULT_MODEL]))
    if args.output and len({Path(name).stem for name in names}) < len(names):
        raise JaxbgError(f"two of {', '.join(names)} would write to one folder: rename a file")
    detectors = {name: options.build_detector(name, args.changes) for name in names}
    return {name: functools.partial(detect, detector) for name, detector in detectors.items()}


def _recorded(args: argparse.Namespace, clips: list[Clip]) -> dict[str, Contender]:
    from jaxbg.evaluation.datasets import result_masks
    from jaxbg.evaluation.scoring import recorded

    def folder_of(clip: Clip) -> Path:
        for folder in (args.masks / clip.title, args.masks / clip.name):
            if folder.is_dir():
                return folder
        return args.masks if len(clips) == 1 else args.masks / clip.title

    masks = {clip.title: result_masks(clip, folder_of(clip), args.first_number) for clip in clips}
    return {str(args.masks): lambda clip: recorded(masks[clip.title], clip)}


def _report(
    name: str,
    contender: Contender,
    clips: list[Clip],
    folder: Path | None,
    args: argparse.Namespace,
) -> dict[str, Any]:
    from tqdm import tqdm

    from jaxbg.evaluation import scoring

    scores = {}
    for clip in clips:
        # A submission needs every frame's mask; a score needs none after the last truth.
        length = len(clip.numbers) if folder else max(clip.truth) + 1
        results: Iterable[Result] = tqdm(
            itertools.islice(contender(clip), length),
            desc=f"{name} on {clip.title}",
            total=len(clip.truth) if args.masks else length,
            unit="frame",
            leave=False,
            disable=None,
        )
        if folder:
            from jaxbg.evaluation import result_files

            results = result_files.saving_pictures(results, clip, folder)
        score = scoring.score(results, curves=args.curves or bool(folder and not args.masks))
        if not sum(score.counts):
            raise JaxbgError(f"{clip.title}: its truth marks every pixel as not to be scored")
        if folder and score.curves:
            result_files.save_curves(score.curves, clip, name, folder)
        scores[clip.title] = score
    return {"model": name} | scoring.summary(scores)


def _table(report: dict[str, Any]) -> str:
    from tabulate import tabulate

    rows = dict(report["clips"])
    if len(report["categories"]) > 1:
        rows |= {f"{name} (mean)": figures for name, figures in report["categories"].items()}
    if len(report["clips"]) > 1:
        rows["overall"] = report["overall"]
    shown = [name for name in _COLUMNS if name in report["overall"]]
    return tabulate(
        [[title, *(without_nan(row[name]) for name in shown)] for title, row in rows.items()],
        headers=[report["model"], *(_COLUMNS[name][0] for name in shown)],
        floatfmt=["", *(_COLUMNS[name][1] for name in shown)],
        missingval="-",
    )


def without_nan(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {key: without_nan(item) for key, item in value.items()}
    return None if isinstance(value, float) and math.isnan(value) else value
