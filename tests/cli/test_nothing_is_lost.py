"""Every frame that was written is processed under its own number, or its file is reported."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import tifffile

from jaxbg.cli.detect_outputs import Outputs
from tests.cli.running import detect
from tests.io.footage import write_pictures, write_video

BITS = 8
H264 = "libx264", "yuv420p", {"g": "8", "qp": "10"}
VIDEOS = {
    ".mp4": H264,
    ".mkv": H264,
    ".ts": H264,
    ".avi": ("mpeg4", "yuv420p", {"g": "8", "qmax": "3"}),
    ".mpg": ("mpeg2video", "yuv420p", {"g": "8", "qmax": "3"}),
    ".asf": ("wmv2", "yuv420p", {"g": "8", "qmax": "3"}),
    ".flv": H264,
    ".gif": ("gif", "rgb8", {}),
}


def numbered(count, random):
    """Frames whose top half spells their number in stripes, over noise that takes up bytes."""
    bits = (np.arange(count)[:, None] >> np.arange(BITS)) & 1
    frames = random.integers(60, 200, (count, 48, 64, 3), np.uint8)
    frames[:, :24] = np.repeat(30 + 190 * bits, 64 // BITS, axis=1)[:, None, :, None]
    return frames


def number_in(pixels):
    stripes = pixels[4:20].reshape(16, BITS, -1).mean((0, 2))
    return int((stripes > 125) @ (1 << np.arange(BITS)))


def zero_some(path, random):
    data = bytearray(path.read_bytes())
    start, length = (
        int(random.uniform(*shares) * len(data)) for shares in [(0.2, 0.6), (0.1, 0.2)]
    )
    data[start : start + length] = bytes(length)
    path.write_bytes(data)


def write_tree(random):
    """The number of frames in each input, by its name, and the names of those that are damaged."""
    written, damaged = {}, set()
    for index, kind in enumerate(random.permutation([*VIDEOS, ".tif", "pictures"])[:6]):
        folder = Path("week", *random.choice(["2027", "01", "gate"], random.integers(3)))
        folder.mkdir(parents=True, exist_ok=True)
        path, frames = folder / f"{index}{kind}", numbered(random.integers(40, 70), random)
        if kind == "pictures":
            path = write_pictures(folder, frames)
        elif kind == ".tif":
            tifffile.imwrite(path, frames, photometric="rgb", compression="zlib")
        else:
            codec, layout, options = VIDEOS[kind]
            write_video(path, frames, codec, layout, 25, options=options)
        written[str(path)] = len(frames)
        if random.uniform() < 0.3:
            zero_some(path / "20.png" if kind == "pictures" else path, random)
            damaged.add(str(path))
    Path("week", "notes.txt").write_text("The gate was open.")
    return written, damaged


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.slow_but_for("0", "1", "2", "3")
def test_a_folder_of_sound_and_damaged_files(
    seed, tmp_path, monkeypatch, capsys, quick_compilation
):
    monkeypatch.chdir(tmp_path)
    written, damaged = write_tree(np.random.default_rng(seed))
    processed = defaultdict(list)

    def add(_, frame, mask):
        assert frame.at.number == number_in(frame.pixels), frame.at.source.name
        # FFmpeg itself may stamp a program stream's frames one frame late.
        slack = 0.041 if frame.at.source.name.endswith(".mpg") else 0.001
        assert frame.at.time == pytest.approx(frame.at.number / 25, abs=slack)
        processed[frame.at.source.name].append(frame.at.number)

    monkeypatch.setattr(Outputs, "add", add)
    status, messages = detect("week"), capsys.readouterr().err

    assert processed.keys() <= written.keys()
    incomplete = {name for name, count in written.items() if processed[name] != list(range(count))}
    assert incomplete <= damaged
    assert all(name in messages for name in incomplete)
    assert "notes.txt" in messages
    assert status == bool(incomplete)
