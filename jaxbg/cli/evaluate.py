"""`jaxbg evaluate`: score models, or another tool's masks, against truth."""

import argparse
import dataclasses
import functools
import itertools
import json
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

lazy from tabulate import tabulate
lazy from tqdm import tqdm

from jaxbg._base.errors import JaxbgError
from jaxbg._base.files import replacing
from jaxbg.cli import comparing, options
lazy from jaxbg.evaluation import datasets, parts, result_files, scoring
lazy from jaxbg.evaluation.datasets import Clip, result_masks
lazy from jaxbg.evaluation.result_files import Panels, saving_pictures
lazy from jaxbg.evaluation.scoring import Result, Score, detect, recorded, summary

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
    "recall_at_1e-3": ("R@1e-3", ".4f"),
    "object_recall": ("Found", ".3f"),
    "small_object_recall": ("Small", ".3f"),
    "medium_object_recall": ("Medium", ".3f"),
    "large_object_recall": ("Large", ".3f"),
    "false_blobs_per_frame": ("Blobs", ".2f"),
}
# A bare model has no mask, so it has only these.
_FROM_CURVES = ("roc_area", "average_precision", "best_f_measure", "recall_at_1e-3")


@dataclasses.dataclass
class _Contender:
    """A model or a folder of masks, and its scores by the clips' titles."""

    name: str
    results: Callable[[Clip], Iterable[Result]]
    parts: dict[str, str | None] | None = None
    scores: dict[str, Score] = dataclasses.field(default_factory=dict)

    @property
    def short_name(self) -> str:
        return comparing.short_name(self.name)

    @property
    def label(self) -> str:
        """Its name in a legend, with the parts that come after the model."""
        after = [(self.parts or {})[role] for role in ("threshold", "cleanup", "admission")]
        return f"{self.short_name} ({', '.join(filter(None, after)) or 'bare'})"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        metavar="PATH",
        help="clips in CDnet's or LASIESTA's format; with --truth, a video or picture folder",
    )
    parser.add_argument(
        "--truth", metavar="DIR", type=Path, help="true masks for some or all of the frames"
    )
    add_first_number(parser)
    scored = parser.add_mutually_exclusive_group()
    comparing.add_models(scored, [options.DEFAULT_MODEL])
    scored.add_argument("--masks", metavar="DIR", type=Path, help="score these masks instead")
    options.add_set(parser)
    parser.add_argument(
        "--without",
        metavar="PART",
        nargs="+",
        action="extend",
        default=[],
        choices=("cleanup", "admission"),
        help="switch off every model's cleanup, its admission (the update rule), or both",
    )
    parser.add_argument(
        "--bare",
        action="store_true",
        help="switch off those and the threshold too, and judge the models' scores by their curves",
    )
    options.add_scale(parser)
    parser.add_argument("--curves", action="store_true", help="add the areas under the curves")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    comparing.add_output(parser, "figures, error pictures, and masks laid out for CDnet")


def add_first_number(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--first-number",
        metavar="N",
        type=int,
        help="the number in the name of the first frame's mask (default: 1, or its picture's own)",
    )


def run(args: argparse.Namespace) -> None:
    if args.masks and (args.changes or args.curves or args.scale != 1 or args.without or args.bare):
        raise JaxbgError(
            "--set, --scale, --curves, --without and --bare need a model: "
            "--masks are scored as they are"
        )
    comparing.check_output(args)
    if args.truth:
        numbering = {"scale": args.scale, "first_number": args.first_number}
        clips = [datasets.from_video(args.path, args.truth, **numbering)]
    else:
        clips = datasets.find_clips(args.path, scale=args.scale)
    contenders = [_recorded(args, clips)] if args.masks else _models(args)

    for clip in clips:
        _judge(contenders, clip, args)
    reports = {contender.name: _report(contender, args.bare) for contender in contenders}
    document = {"models": reports} if len(reports) > 1 else reports[contenders[0].name]
    text = json.dumps(without_nan(document), indent=2)
    print(text if args.json else "\n\n".join(map(_table, reports.values())))
    if args.output:
        with replacing(args.output / "scores.json") as file:
            file.write(f"{text}\n".encode())


def _models(args: argparse.Namespace) -> list[_Contender]:
    names = list(dict.fromkeys(args.model or [options.DEFAULT_MODEL]))
    if args.output:
        comparing.check_distinct(names)
    contenders = []
    for name in names:
        detector = options.build_detector(name, args.changes)
        detector = parts.bare(detector) if args.bare else parts.without(detector, args.without)
        results = functools.partial(detect, detector)
        contenders.append(_Contender(name, results, parts.names(detector)))
    return contenders


def _recorded(args: argparse.Namespace, clips: list[Clip]) -> _Contender:

    def folder_of(clip: Clip) -> Path:
        for folder in (args.masks / clip.title, args.masks / clip.name):
            if folder.is_dir():
                return folder
        return args.masks if len(clips) == 1 else args.masks / clip.title

    masks = {clip.title: result_masks(clip, folder_of(clip), args.first_number) for clip in clips}
    return _Contender(str(args.masks), lambda clip: recorded(masks[clip.title], clip))


def _judge(contenders: list[_Contender], clip: Clip, args: argparse.Namespace) -> None:
    """Score every contender on a clip, and draw them together."""
    if not args.output:
        for contender in contenders:
            contender.scores[clip.title] = _score(contender, clip, args)
        return

    panels = None if args.bare else Panels(clip)
    draw = functools.partial(result_files.save_curves, suffix=args.figures, marked=not args.bare)
    for contender in contenders:
        folder = args.output / (contender.short_name if contenders[1:] else "")
        score = contender.scores[clip.title] = _score(contender, clip, args, folder, panels)
        if score.curves:
            result_files.save_curve_table(score.curves, clip, folder)
            draw({contender.label: score}, clip, folder)
    if contenders[1:]:
        draw({each.label: each.scores[clip.title] for each in contenders}, clip, args.output)
    if panels:
        panels.save(args.output, args.figures)


def _score(
    contender: _Contender,
    clip: Clip,
    args: argparse.Namespace,
    folder: Path | None = None,
    panels: Panels | None = None,
) -> Score:
    # A submission needs every frame's mask; a score needs none after the last truth.
    length = len(clip.numbers) if panels else max(clip.truth) + 1
    results: Iterable[Result] = tqdm(
        itertools.islice(contender.results(clip), length),
        desc=f"{contender.name} on {clip.title}",
        total=len(clip.truth) if args.masks else length,
        unit="frame",
        leave=False,
        disable=None,
    )
    if folder and panels:
        results = saving_pictures(panels.watching(contender.short_name, results), clip, folder)
    has_curves = args.curves or args.bare or bool(folder and not args.masks)
    score = scoring.score(results, curves=has_curves)
    if not sum(score.counts):
        raise JaxbgError(f"{clip.title}: its truth marks every pixel as not to be scored")
    return score


def _report(contender: _Contender, is_bare: bool) -> dict[str, Any]:

    def from_curves(figures: dict[str, Any]) -> dict[str, Any]:
        return {name: figures[name] for name in _FROM_CURVES}

    report = summary(contender.scores)
    if is_bare:
        report["overall"] = from_curves(report["overall"])
        for group in ("categories", "clips"):
            report[group] = {name: from_curves(row) for name, row in report[group].items()}
    return {"model": contender.name, "parts": contender.parts} | report


def _table(report: dict[str, Any]) -> str:
    rows = dict(report["clips"])
    if len(report["categories"]) > 1:
        rows |= {f"{name} (mean)": figures for name, figures in report["categories"].items()}
    if len(report["clips"]) > 1:
        rows["overall"] = report["overall"]
    shown = [name for name in _COLUMNS if name in report["overall"]]
    table = tabulate(
        [[title, *(without_nan(row[name]) for name in shown)] for title, row in rows.items()],
        headers=[report["model"], *(_COLUMNS[name][0] for name in shown)],
        floatfmt=["", *(_COLUMNS[name][1] for name in shown)],
        missingval="-",
    )
    parts = ", ".join(f"{role} {name or 'off'}" for role, name in (report["parts"] or {}).items())
    return f"Parts: {parts}\n{table}" if parts else table


def without_nan(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {key: without_nan(item) for key, item in value.items()}
    return None if isinstance(value, float) and math.isnan(value) else value
