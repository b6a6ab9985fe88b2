"""`jaxbg tune`: fit a model's settings to clips, and save them for `--model`."""

import argparse
import signal
from pathlib import Path

lazy import jax
lazy from jax import Array
lazy from tabulate import tabulate
lazy from tqdm import tqdm

from jaxbg._base.errors import JaxbgError
from jaxbg.cli import options
from jaxbg.cli.evaluate import add_first_number, without_nan
lazy from jaxbg._base.parts import settings
lazy from jaxbg._saving.settings import maps_path, save_settings
lazy from jaxbg.evaluation import datasets
lazy from jaxbg.evaluation.datasets import Clip
lazy from jaxbg.tuning import Trial, Tuning, direct_settings, float_settings, tune
lazy from jaxbg.tuning.selection import NETWORK

_JOINT = "sqrt(F x object F)"
_OBJECT_COLUMNS = {
    "object_recall": "Found",
    "small_object_recall": "Small",
    "false_blobs_per_frame": "Blobs",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "clips",
        metavar="CLIP",
        nargs="+",
        help="clips in CDnet's or LASIESTA's format, or trees of them; with --truth or "
        "--background, videos or picture folders",
    )
    parser.add_argument(
        "-o", "--output", metavar="FILE.json", type=Path, required=True, help="the tuned settings"
    )
    options.add_model(parser)
    labels = parser.add_mutually_exclusive_group()
    labels.add_argument(
        "--truth", metavar="DIR", nargs="+", help="for each CLIP, true masks of some of its frames"
    )
    labels.add_argument("--background", action="store_true", help="the clips show only background")
    add_first_number(parser)
    aim = parser.add_mutually_exclusive_group()
    aim.add_argument(
        "--objects",
        action="store_true",
        help="aim at finding objects of every size with few false blobs, as well as at the best F",
    )
    aim.add_argument(
        "--false-alarm",
        metavar="RATE",
        type=options.positive,
        help="the share of background that the mask may mark, instead of aiming at the best F",
    )
    chosen = parser.add_mutually_exclusive_group()
    chosen.add_argument(
        "--settings",
        metavar="PATH",
        nargs="+",
        action="extend",
        help="tune only these settings, or those of these parts",
    )
    chosen.add_argument(
        "--quick", action="store_true", help="tune only the threshold's and clean-up's settings"
    )
    parser.add_argument(
        "--threshold-map", action="store_true", help="fit a threshold for each pixel"
    )
    parser.add_argument(
        "--validation",
        metavar="SHARE",
        type=options.positive,
        default=0.3,
        help="the share of labelled frames that is held out (default: %(default)s)",
    )
    options.add_scale(parser)
    options.add_overwrite(parser)


def run(args: argparse.Namespace) -> int:
    options.check_output(args.output, ".json")
    options.refuse_existing([args.output, maps_path(args.output)], args.overwrite)
    detector, clips = options.detector(args), _clips(args)
    result, status = None, 0

    with tqdm(bar_format="{elapsed} {desc}", leave=False, disable=None) as bar:

        def show(activity: str, best: Tuning | None) -> None:
            nonlocal result
            if best and (result is None or best.after.detector is not result.after.detector):
                bar.write(f"validation: {_headline(best.after, args)}")
            result = best
            bar.set_description_str(activity)

        try:
            result = tune(
                detector,
                clips,
                direct_settings(detector) if args.quick else args.settings,
                false_alarm=args.false_alarm,
                objects=args.objects,
                threshold_map=args.threshold_map,
                validation=args.validation,
                progress=show,
            )
        except KeyboardInterrupt:
            if result is None or result.after is result.before:
                raise
            status = 128 + signal.SIGINT

    save_settings(args.output, result.detector)
    print(f"\n{_scores(result, clips)}\n")
    if args.objects:
        print(f"{_object_scores(result, clips)}\n")
        before, after = (1 - trial.validation_cost for trial in result)
        print(f"On validation, {_JOINT} went from {before:.4f} to {after:.4f}.\n")
    print(f"{_changes(result)}\n")
    print(f"{'Stopped early. ' if status else ''}Saved; use it with --model {args.output}")
    return status


def _clips(args: argparse.Namespace) -> list[Clip]:
    if args.background and args.false_alarm is None:
        raise JaxbgError("--background needs a rate to aim at, such as --false-alarm 0.001")
    if not args.background and not args.truth:
        return [clip for path in args.clips for clip in datasets.find_clips(path, scale=args.scale)]
    truths = args.truth or [None] * len(args.clips)
    if len(truths) != len(args.clips):
        raise JaxbgError(f"--truth needs one folder for each of the {len(args.clips)} clips")
    return [
        datasets.from_video(path, truth, scale=args.scale, first_number=args.first_number)
        for path, truth in zip(args.clips, truths, strict=True)
    ]


def _headline(trial: Trial, args: argparse.Namespace) -> str:
    if args.objects:
        return f"{_JOINT} {1 - trial.validation_cost:.4f}"
    if args.false_alarm is None:
        return f"F {1 - trial.validation_cost:.4f}"
    rates = [counts.measures().false_positive_rate for counts in trial.validation]
    return f"false alarms {sum(rates) / len(rates):.2e}"


def _scores(result: Tuning, clips: list[Clip]) -> str:
    rows = []
    for i, clip in enumerate(clips):
        for stretch in ("fit", "validation"):
            before, after = (getattr(trial, stretch)[i] for trial in result)
            row: list[object] = [clip.title, stretch]
            has_foreground = before.true_positives + before.false_negatives > 0
            for name in ("f_measure", "recall"):
                row += [
                    getattr(c.measures(), name) if has_foreground else None for c in (before, after)
                ]
            rows.append(row + [c.measures().false_positive_rate for c in (before, after)])
    headers = [
        "Clip",
        "Stretch",
        "F before",
        "after",
        "Recall before",
        "after",
        "FPR before",
        "after",
    ]
    return tabulate(rows, headers, floatfmt=[".4f"] * 6 + [".2e"] * 2, missingval="-")


def _object_scores(result: Tuning, clips: list[Clip]) -> str:
    rows = []
    for i, clip in enumerate(clips):
        for stretch in ("fit", "validation"):
            pair = [getattr(trial, f"{stretch}_objects")[i].measures() for trial in result]
            figures = [getattr(each, name) for name in _OBJECT_COLUMNS for each in pair]
            rows.append([clip.title, stretch, *map(without_nan, figures)])
    headers = [text for name in _OBJECT_COLUMNS.values() for text in (f"{name} before", "after")]
    return tabulate(rows, ["Clip", "Stretch", *headers], floatfmt=".3f", missingval="-")


def _changes(result: Tuning) -> str:

    def shown(value: Array) -> str:
        return f"map, {value.min():.4g} to {value.max():.4g}" if value.ndim else f"{value:.4g}"

    before, after = (settings(trial.detector) for trial in result)
    rows = [
        [path, shown(before[path].value), shown(after[path].value)]
        for path in float_settings(result.detector)
        if (before[path].value != after[path].value).any()
    ]
    networks = [jax.tree.leaves(each[NETWORK].value) for each in (before, after) if NETWORK in each]
    if networks and any((old != new).any() for old, new in zip(*networks, strict=True)):
        rows.append([NETWORK, "as given", "trained further"])
    if not rows:
        return "Nothing did better without harm on validation, so the settings are as they were."
    return tabulate(rows, ["Setting", "Before", "After"], disable_numparse=True)
