"""`jaxbg detect` as a whole process: against a plain OpenCV script, and the wait for a first mask.

    python -m tests.benchmarks.cli_speed throughput [--minutes 5] [--model fast]
    python -m tests.benchmarks.cli_speed start [--model NAME ...]

Both use $JAXBG_DATA/videos/motorway_720p.mp4.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av

DETECT = [sys.executable, "-m", "jaxbg", "detect"]
OPENCV = """
import sys, cv2
video, model = cv2.VideoCapture(sys.argv[1]), cv2.createBackgroundSubtractorMOG2()
while (frame := video.read()[1]) is not None:
    _, mask = cv2.threshold(model.apply(frame), 200, 255, cv2.THRESH_BINARY)
    cv2.connectedComponentsWithStats(cv2.medianBlur(mask, 5))
"""


def seconds(command):
    began = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def repeat(video, path, minutes):
    """Copy the video's packets over and over, and return how many frames that makes."""
    frames = offset = 0
    with av.open(path, "w") as output:
        while True:
            with av.open(video) as source:
                stream = source.streams.video[0]
                copy = output.streams[0] if frames else output.add_stream_from_template(stream)
                if offset * stream.time_base >= 60 * minutes:
                    return frames
                for packet in source.demux(stream):
                    if packet.size:
                        packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                        packet.stream = copy
                        output.mux(packet)
                        frames += 1
                offset += stream.duration


def throughput(video, args, scratch):
    long_video = scratch / "long.mp4"
    frames = repeat(video, long_video, args.minutes)
    peer = seconds([sys.executable, "-c", OPENCV, long_video])
    print(f"{frames} frames; OpenCV: {peer:.1f} s, {frames / peer:.0f} frames/s")
    for model in args.model or ["fast"]:
        options = ["--model", model, "--events", scratch / "events.csv", "--overwrite"]
        seconds([*DETECT, video, "--end", "1", *options])  # fills the compilation cache
        ours = seconds([*DETECT, long_video, *options])
        print(f"{model}: {ours:.1f} s, {frames / ours:.0f} frames/s, {peer / ours:.2f} x OpenCV")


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
    parser.add_argument("--minutes", type=float, default=5, help="for throughput")
    parser.add_argument("--scale", default="0.25", help="for start")
    args = parser.parse_args()
    video = Path(os.environ["JAXBG_DATA"], "videos", "motorway_720p.mp4")
    with tempfile.TemporaryDirectory() as scratch:
        {"throughput": throughput, "start": start}[args.what](video, args, Path(scratch))


if __name__ == "__main__":
    main()
