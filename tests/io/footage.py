"""Small generated recordings for the I/O and command-line tests."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image


def crossing(length=40, visits=((15, 30),), size=(64, 48), seed=0):
    """A noisy still scene. In each (first, stop) visit a bright 12x10 block slides to the right."""
    width, height = size
    random = np.random.default_rng(seed)
    scene = np.linspace(40, 110, width)[None, :, None] + np.array([0, 10, 20])
    frames = (scene + random.normal(0, 1.5, (length, height, width, 3))).round().astype(np.uint8)
    for first, stop in visits:
        for step, frame in enumerate(frames[first:stop]):
            frame[20:30, 4 + 2 * step : 16 + 2 * step] = (250, 200, 60)
    return frames


def write_video(path, frames, codec="ffv1", layout="bgr0", fps=10, times=None, **how):
    """Encode with PyAV directly, so that the tests do not lean on the writer under test.

    `sound` is a codec and a sample rate. The sound is a beep at the start of each second.
    """
    formats = {(2, 1): "gray", (2, 2): "gray16le", (3, 1): "rgb24", (3, 2): "rgb48le"}
    with av.open(f"file:{path}", "w", container_options=how.get("muxing", {})) as container:
        stream = container.add_stream(codec, fps, how.get("options", {}))
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.pix_fmt = layout
        if "rotation" in how:
            stream.set_display_rotation(how["rotation"])
        if "matrix" in how:
            stream.set_display_matrix(how["matrix"])
        if "aspect" in how:
            stream.codec_context.sample_aspect_ratio = how["aspect"]
        container.metadata.update(how.get("metadata", {}))
        sound = container.add_stream(*how["sound"], layout="mono") if "sound" in how else None
        if times is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        if sound:
            _write_beeps(container, sound, len(frames) / fps if times is None else times[-1])
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, formats[pixels.ndim, pixels.itemsize])
            if times is not None:
                frame.pts, frame.time_base = round(1000 * times[number]), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def _write_beeps(container, stream, seconds):
    for start in range(
        0, round(seconds * stream.codec_context.rate), stream.codec_context.rate // 50
    ):
        times = (start + np.arange(stream.codec_context.rate // 50)) / stream.codec_context.rate
        samples = 0.8 * np.sin(2 * np.pi * 1000 * times) * (times % 1 < 0.1)
        frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "flt", "mono")
        frame.rate, frame.pts, frame.time_base = (
            stream.codec_context.rate,
            start,
            Fraction(1, stream.codec_context.rate),
        )
        container.mux(stream.encode(frame))
    container.mux(stream.encode(None))


def write_pictures(folder, frames, name="{}.png"):
    folder.mkdir(exist_ok=True)
    for number, pixels in enumerate(frames):
        Image.fromarray(pixels).save(folder / name.format(number))
    return folder


def cut(path, share=0.6):
    """Keep only the start of a file."""
    data = path.read_bytes()
    path.write_bytes(data[: int(share * len(data))])
    return path


def blank(path, start=0.4, stop=0.6):
    """Zero a stretch of a file's bytes, as a failing card does."""
    data = bytearray(path.read_bytes())
    first, last = int(start * len(data)), int(stop * len(data))
    data[first:last] = bytes(last - first)
    path.write_bytes(data)
    return path
