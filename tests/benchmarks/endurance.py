"""Long runs on tiny frames: memory stays flat, values stay finite, and the model still adapts.

    python -m tests.benchmarks.endurance [PRESET ...] [--frames N]

Each run starts with its frame counters just short of 2^24, where float32 stops counting.
"""

import argparse
import itertools
import sys

import jax
import numpy as np
import psutil
from tabulate import tabulate

import jaxbg

SIDE = 24
FRAMES = {"default": 1_000_000, "fast": 1_000_000}
OTHER_FRAMES = 50_000
ADAPTING_FRAMES = 5_000
SETTLING_FRAMES = 2_000


def scene(seed, length):
    """A noisy still texture."""
    random = np.random.default_rng(seed)
    texture = random.uniform(40, 200, (SIDE // 4, SIDE // 4, 3)).repeat(4, 0).repeat(4, 1)
    bank = (texture + random.normal(0, 2, (1009, *texture.shape))).round().astype(np.uint8)
    return (bank[random.integers(len(bank))] for _ in range(length))


def with_object(frames, length):
    """A patch of changing noise that slides to and fro."""
    random = np.random.default_rng(0)
    for number, frame in enumerate(itertools.islice(frames, length)):
        left = abs(number % 24 - 12)
        frame = frame.copy()
        frame[6:18, left : left + 12] = random.integers(0, 256, (6, 6, 1)).repeat(2, 0).repeat(2, 1)
        yield frame


def foreground(detector, frames, state):
    results = jaxbg.stream(detector, frames, state)
    return [found.mask.mean() for found in results], results.state


def run(name, length):
    detector = jaxbg.presets.named(name)
    _, state = foreground(detector, scene(0, SETTLING_FRAMES), None)
    skipped = 2**24 - length // 2 - SETTLING_FRAMES
    state = state._replace(count=state.count + skipped, learnt=state.learnt + skipped)

    results, memory, is_right = jaxbg.stream(detector, scene(0, length), state), [], True
    for number, found in enumerate(results):
        is_right &= int(found.index) == skipped + SETTLING_FRAMES + number
        if number % (length // 10) == 0:
            memory.append(psutil.Process().memory_info().rss / 1e6)
            is_right &= bool(np.isfinite(found.score).all() and np.isfinite(found.margin).all())
    state = results.state
    is_right &= all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(state))

    changed, state = foreground(detector, scene(1, ADAPTING_FRAMES), state)
    seen, _ = foreground(detector, with_object(scene(1, 12), 12), state)
    growth, left_over, found_share = memory[-1] - memory[1], np.mean(changed[-100:]), np.mean(seen)
    is_absorbed = left_over < 0.05 or name == "known_intensity"  # That one never learns.
    return {
        "preset": name,
        "frames": length,
        "growth, MB": round(growth, 1),
        "finite, counted right": is_right,
        "new scene's foreground": round(left_over, 3),
        "object's (0.25)": round(found_share, 3),
        "passes": is_right and growth < 20 and found_share > 0.1 and is_absorbed,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("presets", nargs="*", default=list(jaxbg.presets.PRESETS))
    parser.add_argument("--frames", type=int)
    args = parser.parse_args()
    rows = [run(name, args.frames or FRAMES.get(name, OTHER_FRAMES)) for name in args.presets]
    print(tabulate(rows, "keys"))
    return not all(row["passes"] for row in rows)


if __name__ == "__main__":
    sys.exit(main())
