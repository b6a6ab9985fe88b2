"""False events on generated water with no objects, by the default rules at 25 frames a second.

python -m tests.benchmarks.empty_ocean [--model NAME] [--frames N] [--seed S]
"""

import argparse
import itertools

import numpy as np

import jaxbg
from jaxbg.cli import options
from jaxbg.evaluation import scenes
from jaxbg.io import EventFinder, Frame
from jaxbg.io.reading.recording import Timestamp
from jaxbg.io.reading.source import Source

SOURCE = Source("ocean", 25)


def false_alarms(detector, frames):
    """The events, and the number of marked pixels in each frame."""
    finder, events, marked = EventFinder(), [], []
    shown, given = itertools.tee(frames)
    for number, (found, pixels) in enumerate(
        zip(jaxbg.stream(detector, given), shown, strict=True)
    ):
        at = Timestamp(SOURCE, number, number / SOURCE.fps, number, number / SOURCE.fps)
        frame, mask = Frame(pixels, at, pixels.shape[1::-1], pixels.copy), np.asarray(found.mask)
        events.append(finder.update(frame, finder.rules.boxes(frame, mask)))
        marked.append(mask.sum())
        if number % 5000 == 4999:
            print(f"{number + 1} frames: {np.count_nonzero(marked)} marked, {finder.count} events")
    return [*filter(None, events), *finder.last_events()], np.array(marked)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--frames", type=int, default=50_000)
    parser.add_argument("--seed", type=int, default=101)
    options.add_model(parser, "mittal")
    args = parser.parse_args()
    scene = scenes.ocean(args.frames, objects=False, seed=args.seed)
    events, marked = false_alarms(options.detector(args), scene.frames())
    print(f"events: {len(events)}", [(event.start_time, event.end_time) for event in events])
    print(f"frames with a mark: {np.count_nonzero(marked)} of {len(marked)}")
    print(f"marked pixels: {marked.sum()} in all, and at most {marked.max()} in a frame")


if __name__ == "__main__":
    main()
