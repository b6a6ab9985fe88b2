"""`jaxbg models`: list the presets, or one preset's settings."""

import argparse
import inspect
import json
import math
from typing import Any

lazy from tabulate import tabulate

from jaxbg.cli import options
lazy from jaxbg._base.parts import settings
lazy from jaxbg._base.weights import Weights
lazy from jaxbg.presets import PRESETS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", nargs="?", help="list the settings of this model")


def run(args: argparse.Namespace) -> None:
    if args.name is None:
        rows = [(name, inspect.getdoc(preset) or "") for name, preset in PRESETS.items()]
        print(tabulate([(name, doc.partition("\n")[0]) for name, doc in rows], tablefmt="plain"))
        print("\n`jaxbg models NAME` lists a model's settings; `--set PATH=VALUE` changes one.")
        return
    table = [
        (
            path,
            _count(value) if spec.kind == "weights" else _shown(value),
            _allowed(spec),
            spec.description,
        )
        for path, (value, spec) in settings(options.build_detector(args.name)).items()
    ]
    print(tabulate(table, ["Setting", "Value", "Allowed", "Meaning"], disable_numparse=True))


def _count(weights: Any) -> str:
    return f"{sum(array.size for array in Weights.of(weights).arrays):,} weights"


def _shown(value: Any) -> str:
    """As `--set` takes it, unless it is a per-pixel map."""
    if hasattr(value, "ndim"):
        return "a map" if value.ndim else f"{value:g}"
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _allowed(spec: Any) -> str:
    if spec.choices:
        return ", ".join(spec.choices)
    if math.isfinite(spec.low) and math.isfinite(spec.high):
        return f"{spec.low:.10g} to {spec.high:.10g}"
    return f"from {spec.low:g}" if math.isfinite(spec.low) else ""
