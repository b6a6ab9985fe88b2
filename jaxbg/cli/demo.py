"""`jaxbg demo`: generated water with a camouflaged swimmer, beside what the detector finds."""

import argparse
import itertools
from pathlib import Path

lazy import numpy as np
lazy from tqdm import tqdm

from jaxbg.cli import options
lazy from jaxbg._driver.streaming import stream
lazy from jaxbg.evaluation import scenes
lazy from jaxbg.io.images import to_rgb8
lazy from jaxbg.io.writing.video import VideoWriter, overlay

_LEARNING_FRAMES = 200
_SHOWN_BEFORE_OBJECTS = 25
_ZOOM = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("jaxbg_demo.mp4"),
        metavar="VIDEO",
        help="where the video goes (default: %(default)s)",
    )
    parser.add_argument(
        "--seconds", type=options.positive, default=10.0, help="its length (default: %(default)g)"
    )
    options.add_model(parser, default="mittal")
    options.add_overwrite(parser)


def run(args: argparse.Namespace) -> None:
    video = VideoWriter(args.output)
    options.refuse_existing([args.output], args.overwrite)
    detector = options.detector(args)
    first_shown = _LEARNING_FRAMES - _SHOWN_BEFORE_OBJECTS
    length = first_shown + max(1, round(args.seconds * video.fps))
    to_detect, to_show = itertools.tee(scenes.ocean(length, clean=_LEARNING_FRAMES))
    results = zip(stream(detector, (frame for frame, _ in to_detect)), to_show, strict=True)
    progress = tqdm(results, total=length, unit=" frames", disable=None, leave=False)
    with video:
        for found, (frame, truth) in itertools.islice(progress, first_shown, None):
            panels = np.hstack([frame, overlay(frame, np.asarray(found.mask)), to_rgb8(truth)])
            video.write(panels.repeat(_ZOOM, axis=0).repeat(_ZOOM, axis=1))
    print(f"wrote {args.output}: the scene, what the detector finds in magenta, and the truth")
