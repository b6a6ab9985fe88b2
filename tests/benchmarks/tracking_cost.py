"""How the cost of finding events grows with the boxes in a frame.

    python -m tests.benchmarks.tracking_cost

Boxes of 12x12 px travel across 720p frames in all directions, or appear at random.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from tabulate import tabulate

from jaxbg.io import Box, EventFinder, Recording

FRAMES, SIDE, ROOM = 150, 12, np.array([1268, 708])


def milliseconds(frame, count, travels):
    random = np.random.default_rng(0)
    ground = random.integers(90, 110, frame.pixels.shape, np.uint8)
    starts, steps = random.uniform(0, ROOM, (count, 2)), random.uniform(-4, 4, (count, 2))
    finder, seconds = EventFinder(), 0.0
    for number in range(FRAMES):
        places = (
            (starts + number * steps) % ROOM if travels else random.uniform(0, ROOM, (count, 2))
        )
        boxes = [Box(x, y, SIDE, SIDE, SIDE**2) for x, y in places.astype(int).tolist()]
        pixels, clock = ground.copy(), number / 25
        for box in boxes:
            pixels[box.slices] = 20
        at = frame.at._replace(number=number, position=number, time=clock, clock=clock)
        began = time.perf_counter()
        finder.update(frame._replace(pixels=pixels, at=at), boxes)
        seconds += time.perf_counter() - began
    return 1000 * seconds / FRAMES


def main():
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "blank.npy"), np.zeros((1, 720, 1280, 3), np.uint8))
        (frame,) = Recording(Path(folder, "blank.npy"))
        rows = []
        for name, travels in [("travel", True), ("appear at random", False)]:
            few, many = (min(milliseconds(frame, n, travels) for _ in range(3)) for n in (30, 300))
            rows.append([name, few, many, many / few])
    print(tabulate(rows, ["boxes that", "30, ms a frame", "300", "ratio"], floatfmt=".1f"))


if __name__ == "__main__":
    main()
