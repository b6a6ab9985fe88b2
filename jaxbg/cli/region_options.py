"""`--roi`, `--exclude` and `--zone`, which `detect` and `regions` share."""

import argparse
import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxbg.io.events.regions import watched_mask
from jaxbg.io.reading.inputs import Input
from jaxbg.io.reading.recording import Recording


class _AddZone(argparse.Action):
    def __call__(self, _: object, args: argparse.Namespace, text: Any, __: object = None) -> None:
        name, equals, region = text.partition("=")
        if not (equals and (name := name.strip())):
            raise argparse.ArgumentError(self, f"expected NAME=REGION, not {text!r}")
        args.zones = {**args.zones, name: [*args.zones.get(name, []), region]}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Give `args.roi` and `args.exclude`, each a list or None, and `args.zones`, lists by name."""
    add = parser.add_argument_group(
        "regions",
        'A REGION is a mask picture, a rectangle "X,Y X,Y" or a polygon "X,Y X,Y X,Y ...". Corners '
        "are in source pixels, or are fractions of the frame if all lie from 0 to 1. Each option "
        "may be repeated.",
    ).add_argument
    add("--roi", action="append", metavar="REGION", help="watch only these regions")
    add("--exclude", action="append", metavar="REGION", help="do not watch these regions")
    add(
        "--zone",
        action=_AddZone,
        dest="zones",
        default={},
        metavar="NAME=REGION",
        help="give this name to the events that touch the region",
    )


def check_early(args: argparse.Namespace, inputs: Sequence[Input]) -> None:
    """Try the regions on the first file that can be read, so that a mistake costs no waiting."""
    if not (args.roi or args.exclude or args.zones):
        return
    for item in inputs:
        # A pipe cannot be read twice, nor can every camera. `Watch` checks those.
        if item.pictures or Path(item.address).is_file():
            # Only the size matters. Damage and odd levels are reported when the file's turn comes.
            recording = Recording([item], levels=(0, 1), on_damage=lambda _: None)
            with contextlib.closing(iter(recording)) as frames:
                if frame := next(frames, None):
                    watched_mask(frame.size, args.roi, args.exclude, args.zones)
                    return
