"""Redraw the figures of Mittal and Paragios, on generated scenes or on a labelled clip.

python examples/mittal_figures.py figures
python examples/mittal_figures.py figures --clip dataset/dynamicBackground/canoe --scale 0.5
"""

import argparse
from pathlib import Path

import numpy as np

import jaxbg
from jaxbg import maps, presets
from jaxbg.evaluation import datasets, model_plots, plots, scenes
from jaxbg.evaluation.curves import ScoreHistogram
from jaxbg.io import overlay
from jaxbg.io.images import resize

MODELS = {
    "mittal": presets.mittal(),
    "mittal without flow": jaxbg.replace(
        presets.mittal(), {"features.blocks": ("chroma", "intensity")}
    ),
    **{name: presets.named(name) for name in ("stauffer_grimson", "elgammal", "subspace")},
}


def watch(detector, frames, clip, shown):
    """The curves of the score, the detections in frame `shown`, and the last thresholds."""
    results, histogram = jaxbg.stream(detector, frames), ScoreHistogram.empty()
    for index, found in enumerate(results):
        if index in clip.truth:
            histogram = histogram.add(resize(found.score, clip.size), clip.truth[index])
        if index == shown:
            picture = overlay(frames[shown], found.mask)
    return histogram.curves(), picture, np.asarray(maps.threshold(detector, results.state))


def figures(clip):
    frames = list(clip.frames())
    # A video with no truth shows its last frame, and has no curves.
    shown = max(clip.truth, key=lambda i: (clip.truth[i] == 255).sum(), default=len(frames) - 1)
    curves, pictures, levels = {}, {f"frame {shown}": frames[shown]}, {}
    for name, detector in MODELS.items():
        curves[name], pictures[name], levels[name] = watch(detector, frames, clip, shown)
    yield (
        "1",
        model_plots.maps_figure({"scene": frames[0], "log of the threshold T": -levels["mittal"]}),
    )
    yield "2_3_5", model_plots.maps_figure(pictures)
    if clip.truth:
        yield "4", plots.curves_figure(curves, clip.name)


def clips(args):
    if args.clip:
        is_labelled = (args.clip / "groundtruth").is_dir()
        return [
            (datasets.from_cdnet if is_labelled else datasets.from_video)(
                args.clip, scale=args.scale
            )
        ]
    size = (round(120 * args.scale), round(160 * args.scale))
    return [
        datasets.from_scene(scene(args.frames, size=size, clean=args.frames // 2), scene.__name__)
        for scene in (scenes.ocean, scenes.traffic)
    ]


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path, help="a new folder for the figures")
    parser.add_argument("--clip", type=Path, help="a clip in CDnet's format, or any short video")
    parser.add_argument("--frames", type=int, default=500, help="the generated scenes' length")
    parser.add_argument("--scale", type=float, default=1.0, help="resize the frames by this")
    args = parser.parse_args(argv)
    if args.folder.exists():
        parser.error(f"{args.folder} already exists")
    try:
        for clip in clips(args):
            for name, figure in figures(clip):
                args.folder.mkdir(parents=True, exist_ok=True)
                figure.savefig(args.folder / f"figure_{name}_{clip.name}.png")
    except jaxbg.JaxbgError as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
