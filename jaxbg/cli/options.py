"""Options that several commands share. JAX is imported only when a detector is built."""

import argparse
import contextlib
import json
import math
import os
import pkgutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jaxbg._base.errors import JaxbgError
from jaxbg.cli.locks import is_taken
lazy from jaxbg._base.parts import replace
lazy from jaxbg._driver.detector import Detector
lazy from jaxbg._saving.settings import load_settings
lazy from jaxbg.presets import named

DEFAULT_MODEL = "default"


def positive(text: str) -> float:
    """An argparse type: a finite number above 0."""
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"must be above 0, not {text}")
    return float(text)


def non_negative(text: str) -> float:
    """An argparse type: a finite number, 0 or above."""
    if not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"must be 0 or more, not {text}")
    return float(text)


def seconds(text: str) -> float:
    """An argparse type: a time, in seconds or as H:MM:SS."""
    try:
        parts = [non_negative(part) for part in text.split(":")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected seconds or H:MM:SS, not {text!r}") from None
    return sum(part * 60**power for power, part in enumerate(reversed(parts)))


def _levels(text: str) -> tuple[float, float]:
    try:
        low, high = map(float, text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected LOW,HIGH, not {text!r}") from None
    return low, high


def _change(text: str) -> tuple[str, Any]:
    path, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected PATH=VALUE, not {text!r}")
    for parse in (json.loads, float, lambda word: json.loads(word.lower())):
        with contextlib.suppress(ValueError):
            parsed = parse(value)
            return path, tuple(parsed) if isinstance(parsed, list) else parsed
    return path, value


def add_model(parser: argparse.ArgumentParser, default: str | None = None) -> None:
    """Add `--model` and `--set`; `detector(args)` reads them."""
    parser.add_argument(
        "--model",
        default=default,
        metavar="NAME",
        help=f"a preset, a .json file or module:function (default: {default or DEFAULT_MODEL!r})",
    )
    add_set(parser)


def add_set(parser: argparse.ArgumentParser) -> None:
    """Add `--set`, which gives `args.changes`, a list of (path, value)."""
    parser.add_argument(
        "--set",
        dest="changes",
        metavar="PATH=VALUE",
        type=_change,
        action="append",
        default=[],
        help="change one setting of the model; may be repeated",
    )


def add_scale(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--scale",
        metavar="S",
        type=positive,
        default=1.0,
        help="detect on frames resized by this factor; 0.5 is four times less work",
    )


def add_reading(group: argparse._ActionsContainer) -> None:
    """Add `--fps`, `--range` and `--insecure`; `reading(args)` reads them."""
    add = group.add_argument
    add("--fps", type=positive, help="the frame rate of inputs without timestamps (default: 25)")
    add("--range", type=_levels, metavar="LOW,HIGH", help="the levels of black and white")
    add("--insecure", action="store_true", help="accept a camera's self-signed certificate")


def reading(args: argparse.Namespace) -> dict[str, Any]:
    """Those options, as arguments for a `Recording`."""
    return {"fps": args.fps, "levels": args.range, "verify_tls": not args.insecure}


def add_overwrite(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace existing output")


def check_output(path: Path, *suffixes: str) -> None:
    """Raise now if a file cannot be written, and not after minutes of work."""
    if path.suffix.lower() not in suffixes or path.is_dir():
        endings = " or ".join(suffixes)
        raise JaxbgError(f"{path}: the output must be a file whose name ends in {endings}")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise JaxbgError(f"{path}: cannot write in {folder}")


def refuse_existing(paths: Iterable[Path | None], overwrite: bool) -> None:
    """Raise if an output is already there, unless asked to overwrite. An empty folder is free."""
    for path in paths:
        if path and not overwrite and is_taken(path):
            raise JaxbgError(f"{path} already exists; pass --overwrite to replace it")


def build_detector(model: str, changes: Iterable[tuple[str, Any]] = ()) -> Detector:
    """The detector of a preset's name, a settings file or module:function, with `changes` made."""
    make = load_settings if model.lower().endswith(".json") else _users if ":" in model else named
    return replace(make(model), dict(changes))


def _users(name: str) -> Detector:
    """What a function of the user's returns. As with `python -m`, this folder is searched too."""
    module, _, function = name.rpartition(":")
    folder = Path.cwd()
    if module.endswith(".py"):
        folder, module = Path(module).resolve().parent, Path(module).stem
    sys.path.insert(0, str(folder))
    try:
        found = pkgutil.resolve_name(f"{module}:{function}")
    except (ImportError, AttributeError, ValueError) as error:
        raise JaxbgError(f"cannot load the model '{name}': {error}") from None
    made = found() if callable(found) else found
    if not isinstance(made, Detector):
        raise JaxbgError(f"'{name}' must return a jaxbg.Detector, not {type(made).__name__}")
    return made


def detector(args: argparse.Namespace) -> Detector:
    """The detector that `--model` and `--set` ask for."""
    return build_detector(args.model or DEFAULT_MODEL, args.changes)
