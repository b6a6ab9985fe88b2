"""Events found by `jaxbg detect`'s defaults in a generated night recording.

    python -m tests.benchmarks.night [--size 320x240] [-- OPTIONS FOR DETECT]

The video is dark, noisy H.264 with a burnt-in clock and one switch to infrared. Twenty people
cross it: in an hour at 5 frames/s, and in ten minutes at 30.
"""

import argparse
import csv
import tempfile
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from jaxbg.cli.main import main as jaxbg

CROSSINGS = 20
NOISE_LEVELS = 5.0
SLACK_SECONDS = 5.0
"""An event finds a crossing if they overlap and it is no more than this too long at each end."""


class Crossing(NamedTuple):
    start: float
    end: float
    height: float
    feet: float
    rightwards: bool
    contrast: float


def plan(seconds, random):
    """One crossing in each of 21 slots, but for the middle one, where the camera switches."""
    slot = seconds / (CROSSINGS + 1)
    for number in np.delete(np.arange(CROSSINGS + 1), CROSSINGS // 2):
        start = slot * (number + random.uniform(0.3, 0.55))
        nearness = random.uniform()
        yield Crossing(
            start,
            start + 10 - 6 * nearness,
            height=0.14 + 0.2 * nearness,
            feet=0.55 + 0.4 * nearness,
            rightwards=random.uniform() < 0.5,
            contrast=random.choice([-1, 1]) * random.uniform(16, 32),
        )


def yard(size, random):
    """The scene by a street lamp, and under the camera's infrared lamp."""
    width, height = size
    y, x = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    texture = ndimage.gaussian_filter(random.normal(size=(height, width)), height / 60)
    texture = 1 + 0.15 * texture / texture.std()
    lamp = texture * (24 + 30 * np.exp(-((x - 0.25) ** 2 + (y - 0.5) ** 2) / 0.1))
    infrared = texture * (35 + 60 * np.exp(-((x - 0.5) ** 2 + (y - 0.8) ** 2) / 0.2))
    return np.float32(lamp[..., None] * [1.15, 1, 0.75]), np.float32(
        infrared[..., None] * [1, 1, 1]
    )


def person(size, crossing, time):
    width, height = size
    tall = crossing.height * height
    along = (time - crossing.start) / (crossing.end - crossing.start)
    x = (along if crossing.rightwards else 1 - along) * (width + tall / 3) - tall / 6
    feet, stride = crossing.feet * height, 0.18 * tall * np.sin(6 * time)
    shape = Image.new("F", size)
    draw = ImageDraw.Draw(shape)
    draw.circle((x, feet - 0.92 * tall), 0.08 * tall, fill=1)
    draw.ellipse((x - tall / 6, feet - 0.85 * tall, x + tall / 6, feet - 0.35 * tall), fill=1)
    for foot in (x - stride, x + stride):
        draw.line((x, feet - 0.45 * tall, foot, feet), fill=1, width=round(tall / 9))
    return np.asarray(shape)[..., None]


def clock(size, second):
    text = f"{datetime(2027, 1, 1, 23, 55) + timedelta(seconds=second):%Y-%m-%d %H:%M:%S}"
    ink = Image.new("L", size)
    ImageDraw.Draw(ink).text((4, 2), text, 255, ImageFont.load_default(size[1] / 14))
    return np.asarray(ink)[..., None]


def film(path, size, fps, seconds, crossings, random):
    by_lamp, by_infrared = yard(size, random)
    grain = NOISE_LEVELS * random.standard_normal(by_lamp.size * 40, np.float32)
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", fps, {"preset": "veryfast", "crf": "23"})
        stream.codec_context.width, stream.codec_context.height = size
        for number in range(fps * seconds):
            time = number / fps
            is_infrared = time >= seconds / 2
            noise = grain[random.integers(grain.size - by_lamp.size) :][: by_lamp.size]
            noise = noise.reshape(by_lamp.shape)
            picture = by_infrared + noise[..., :1] if is_infrared else by_lamp + noise
            for crossing in crossings:
                if crossing.start <= time < crossing.end:
                    picture += crossing.contrast * person(size, crossing, time)
            if number % fps == 0:
                digits = clock(size, number // fps)
            pixels = np.maximum(picture.clip(0, 255).astype(np.uint8), digits)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode(None))


def finds(event, crossing):
    start, end = event
    is_tight = crossing.start - SLACK_SECONDS <= start and end <= crossing.end + SLACK_SECONDS
    return is_tight and start < crossing.end and end > crossing.start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", default="320x240")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep and reuse the videos")
    parser.add_argument("options", nargs="*")
    args = parser.parse_args()
    size = tuple(map(int, args.size.split("x")))
    with tempfile.TemporaryDirectory() as scratch:
        for fps, seconds in [(5, 3600), (30, 600)]:
            random = np.random.default_rng([args.seed, fps])
            crossings = list(plan(seconds, random))
            video = Path(args.keep or scratch, f"night_{args.size}_{fps}_{args.seed}.mp4")
            if not video.exists():
                film(video, size, fps, seconds, crossings, random)
            table = Path(scratch, f"{fps}.csv")
            assert jaxbg(["detect", str(video), "--events", str(table), *args.options]) == 0
            rows = csv.DictReader(table.read_text().splitlines())
            events = [(float(row["start_time"]), float(row["end_time"])) for row in rows]
            missed = [c for c in crossings if not any(finds(e, c) for e in events)]
            false = [e for e in events if not any(finds(e, c) for c in crossings)]
            print(f"{fps} frames/s: {CROSSINGS - len(missed)} of {CROSSINGS} crossings found")
            print(f"  missed: {[(round(c.start), round(c.end)) for c in missed]}")
            print(f"  {len(false)} false events: {false}")


if __name__ == "__main__":
    main()
