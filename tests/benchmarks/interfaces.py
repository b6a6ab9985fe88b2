"""Every preset through every interface, at three sizes.

    python -m tests.benchmarks.interfaces presets [--model NAME ...] [--size WxH ...]
    python -m tests.benchmarks.interfaces streams    the same options, for `stream` alone
    python -m tests.benchmarks.interfaces tasks      optical_flow, fit, evaluate, compare and tune
    python -m tests.benchmarks.interfaces cameras    16 cameras with `fast` at 320x240
    python -m tests.benchmarks.interfaces length     ten times the frames

Each row runs in a process of its own with no compilation cache, so that its compile time and peak
memory are its own. Frames are $JAXBG_DATA/videos/motorway_720p.mp4, resized.
"""

import argparse
import contextlib
import functools
import io
import itertools
import multiprocessing
import os
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import jax
import numpy as np
from tabulate import tabulate

import jaxbg
from jaxbg import presets
from jaxbg._base import memory
from jaxbg._base.errors import StateTooLarge
from jaxbg.cli.main import main as command
from jaxbg.evaluation import datasets, scenes, scoring
from tests.benchmarks.timing import drain, seconds, side_by_side

# Each timed run covers about this many pixels.
PIXELS = 15e6


def footage(size, count=None):
    width, height = map(int, size.split("x"))
    source = jaxbg.read_frames(Path(os.environ["JAXBG_DATA"], "videos/motorway_720p.mp4"))
    chosen = itertools.islice(source, count or int(np.clip(PIXELS / (width * height), 25, 193)))
    return np.stack([cv2.resize(f, (width, height), interpolation=cv2.INTER_AREA) for f in chosen])


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def quietly(*arguments):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        assert not command(list(map(str, arguments)))


def preset_row(name, size):
    """Frames a second, except where a heading says otherwise."""
    detector, frames, row = presets.named(name), footage(size), {"model": name, "size": size}
    try:
        first = seconds(lambda: drain(jaxbg.stream(detector, frames[:1])))
    except StateTooLarge:
        return row
    # Late in a run, when rings and draws have reached their strides.
    warming = jaxbg.stream(detector, frames[:12])
    drain(warming)
    peak = peak_megabytes()
    state = warming.state._replace(learnt=np.int32(10_000))
    del warming
    donated = jax.jit(jaxbg.step, donate_argnums=1, compiler_options=jaxbg.COMPILER_OPTIONS)
    leaves = [np.asarray(leaf) for leaf in jax.tree.leaves(state) if leaf.size]
    mog2 = cv2.createBackgroundSubtractorMOG2()

    def step_loop():
        current = jax.tree.map(jax.numpy.copy, state)
        for frame in frames:
            current, found = donated(detector, current, frame)
        found.mask.block_until_ready()

    runs = {
        "step": step_loop,
        "scan": lambda: jax.block_until_ready(jaxbg.scan(detector, state, frames)),
        "stream": lambda: drain(jaxbg.stream(detector, frames, state)),
        "MOG2": lambda: drain(map(mog2.apply, frames)),
        "read": lambda: [leaf.max() for leaf in leaves],
    }
    times = side_by_side(runs, rounds=3)
    state_size, state, leaves = memory.size_in_bytes(state), None, None
    # Last, because the command changes how the process allocates memory.
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/frames.npy", frames)
        detect = "detect", f"{folder}/frames.npy", "--model", name, "--events", f"{folder}/e.csv"
        times |= side_by_side({"CLI": lambda: quietly(*detect, "--overwrite")}, rounds=1)
    reading, peer = times.pop("read"), times.pop("MOG2")
    return (row | {interface: len(frames) / time for interface, time in times.items()}) | {
        "× MOG2": peer / times["stream"],
        "state reads": times["stream"] / len(frames) / reading,
        "first mask, s": first,
        "state MB": state_size / 1e6,
        "peak MB": peak,
    }


def stream_row(name, size):
    detector, frames = presets.named(name), footage(size)
    drain(warming := jaxbg.stream(detector, frames[:12]))
    state = warming.state._replace(learnt=np.int32(10_000))
    del warming
    times = [seconds(lambda: drain(jaxbg.stream(detector, frames, state))) for _ in range(3)]
    row = {"model": name, "size": size, "frames/s": len(frames) / np.median(times)}
    return row | {"state MB": memory.size_in_bytes(state) / 1e6}


def task_row(task, size):
    width, height = map(int, size.split("x"))
    frames, truth = map(
        np.stack, zip(*scenes.traffic(120, size=(height, width), clean=30), strict=True)
    )
    clip, detector = datasets.from_arrays(frames, truth), presets.gaussian()
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/frames.npy", frames)
        run = {
            "optical_flow": lambda: jax.block_until_ready(jaxbg.optical_flow(*frames[:2])),
            "fit": lambda: jax.block_until_ready(jaxbg.fit(detector, frames)),
            "evaluate": lambda: scoring.evaluate(detector, clip),
            "compare": lambda: quietly(
                "compare",
                f"{folder}/frames.npy",
                "-o",
                f"{folder}/out",
                "--model",
                "gaussian",
                "--overwrite",
            ),
            "tune": lambda: jaxbg.tune(detector, clip, ["threshold", "cleanup"]),
        }[task]
        times = {"first call, s": seconds(run), "second call, s": seconds(run)}
    return {"task": task, "size": size} | times | {"peak MB": peak_megabytes()}


def camera_row():
    detector, clips = presets.fast(), footage("320x240", 16 * 16).reshape(16, 16, 240, 320, 3)
    states = jax.vmap(functools.partial(jaxbg.init, detector))(clips[:, 0])

    def one(camera):
        state, found = jaxbg.scan(detector, *camera)
        return state, found.mask

    jit = functools.partial(jax.jit, compiler_options=jaxbg.COMPILER_OPTIONS)
    alone, mapped, batched = jit(one), jit(functools.partial(jax.lax.map, one)), jit(jax.vmap(one))
    cameras = [jax.tree.map(lambda leaf, i=i: leaf[i], (states, clips)) for i in range(16)]
    times = side_by_side(
        {
            "alone": lambda: jax.block_until_ready([alone(camera) for camera in cameras]),
            "lax.map": lambda: jax.block_until_ready(mapped((states, clips))),
            "vmap": lambda: jax.block_until_ready(batched((states, clips))),
        }
    )
    same = np.array_equal(batched((states, clips))[1], [alone(camera)[1] for camera in cameras])
    return {f"{name}, × alone": time / times["alone"] for name, time in times.items()} | {
        "same masks": same
    }


def length_row(count):
    detector, frames = presets.default(), footage("320x240", 100)
    drain(jaxbg.stream(detector, frames))
    source = itertools.islice(itertools.cycle(frames), count)
    time = seconds(lambda: drain(jaxbg.stream(detector, source)))
    return {"frames": count, "seconds": time, "peak MB": peak_megabytes()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["presets", "streams", "tasks", "cameras", "length"])
    parser.add_argument("--model", nargs="+", default=list(presets.PRESETS))
    parser.add_argument("--size", nargs="+")
    args = parser.parse_args()
    sizes, tasks = (
        ["160x120", "640x480", "1920x1080"],
        ["optical_flow", "fit", "evaluate", "compare", "tune"],
    )
    row, cases = {
        "streams": (stream_row, itertools.product(args.model, args.size or sizes)),
        "presets": (preset_row, itertools.product(args.model, args.size or sizes)),
        "tasks": (task_row, itertools.product(tasks, args.size or sizes[:2])),
        "cameras": (camera_row, [()]),
        "length": (length_row, [(1000,), (10_000,)]),
    }[args.what]
    os.environ["JAX_ENABLE_COMPILATION_CACHE"] = "false"
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        rows = []
        for case in cases:
            rows.append(pool.submit(row, *case).result())
            print(tabulate([rows[-1].values()], tablefmt="plain", floatfmt=".4g"), file=sys.stderr)
    print(tabulate(rows, "keys", floatfmt=".4g"))


if __name__ == "__main__":
    main()
