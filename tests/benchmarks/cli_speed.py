"""`jaxbg detect` as a whole process: against DVR-Scan, and the wait for a first mask.

    python -m tests.benchmarks.cli_speed throughput [--seconds 77] [--model NAME ...]
    python -m tests.benchmarks.cli_speed start [--model NAME ...]

Both use $JAXBG_DATA/videos/motorway_720p.mp4. The first needs `ffmpeg` and `dvr-scan` on the path.
Its quiet video is the first frame with new noise each time, and then two seconds of traffic.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DETECT = [sys.executable, "-m", "jaxbg", "detect"]
DECODE = "import sys, av\nfor _ in av.open(sys.argv[1]).decode(video=0): pass"
# FFmpeg's filters for each video.
VIDEOS = {
    "720p": "null",
    "1080p": "scale=1920:1080",
    "quiet 720p": "loop=loop={quiet}:size=1,setpts=N/FRAME_RATE/TB,noise=alls=3:allf=t",
}


def seconds(command):
    began = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def throughput(video, args, scratch):
    for name, filters in VIDEOS.items():
        made, filters = scratch / "made.mp4", filters.format(quiet=round(25 * (args.seconds - 2)))
        encode = ["-vf", filters, "-t", str(args.seconds), "-preset", "superfast", "-y", made]
        seconds(["ffmpeg", "-v", "error", "-stream_loop", "-1", "-i", video, *encode])
        times = {
            "dvr-scan": seconds(["dvr-scan", "-q", "-so", "-i", made]),
            "decoding": seconds([sys.executable, "-c", DECODE, made]),
        }
        for model in args.model or ["default", "fast"]:
            options = ["--model", model, "--events", scratch / "events.csv", "--overwrite"]
            seconds([*DETECT, made, "--end", "1", *options])  # fills the compilation cache
            times[model] = seconds([*DETECT, made, *options])
        shown = (f"{key} {s:.1f} s, {times['dvr-scan'] / s:.2f}x" for key, s in times.items())
        print(name, *shown, sep="; ", flush=True)


def first_mask(video, model, scale, folder):
    command = [*DETECT, video, "--model", model, "--scale", scale, "-o", folder]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while not (folder / "000001.png").exists():
            assert process.poll() is None, f"{model} wrote no mask"
            time.sleep(0.005)
        waited = time.perf_counter() - began
        process.kill()
    return waited


def start(video, args, scratch):
    from jaxbg.presets import PRESETS

    unit = statistics.median(seconds([sys.executable, "-c", "import jax"]) for _ in range(3))
    print(f"import jax: {unit:.2f} s")
    for model in args.model or PRESETS:
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(scratch / model / "cache")
        cold, warm = (first_mask(video, model, args.scale, scratch / model / n) for n in "12")
        print(
            f"{model}: cold {cold:.2f} s, {cold / unit:.1f}x; warm {warm:.2f} s, {warm / unit:.1f}x"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["throughput", "start"])
    parser.add_argument("--model", action="append")
    parser.add_argument("--seconds", type=float, default=77, help="for throughput")
    parser.add_argument("--scale", default="0.25", help="for start")
    args = parser.parse_args()
    video = Path(os.environ["JAXBG_DATA"], "videos", "motorway_720p.mp4")
    with tempfile.TemporaryDirectory() as scratch:
        {"throughput": throughput, "start": start}[args.what](video, args, Path(scratch))


if __name__ == "__main__":
    main()
