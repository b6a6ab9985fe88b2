"""Short videos with truth to train on: random scenes, alone or laid over part of a real clip."""

import functools
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

import av
import numpy as np
from PIL import Image, ImageFilter
from scipy import ndimage

from jaxbg._base import ranges
from jaxbg._base.errors import JaxbgError
from jaxbg.evaluation.datasets import Clip
from jaxbg.evaluation.labels import FOREGROUND, OUTSIDE
from jaxbg.evaluation.scenes.chance import films, textures
from jaxbg.evaluation.scenes.chance.stage import Shot, Stage
from jaxbg.io.images import map_levels, resize, resize_labels, size_of, to_rgb8

SIZE = 128, 160
# Every length is a multiple of this.
CHUNK = 8
# The least and the most chunks in an episode.
_CHUNKS = 6, 48
# Objects are cut from at most this many frames of a clip, if they have this many pixels.
_CUTOUTS, _LEAST_CUTOUT = 200, 100


class Episode(NamedTuple):
    frames: np.ndarray
    labels: np.ndarray


class Source:
    """A clip in memory, shrunk by a whole `factor`, with some of its objects cut out."""

    def __init__(self, clip: Clip, factor: Callable[[tuple[int, ...]], int]) -> None:
        if not clip.truth:
            raise JaxbgError(f"{clip.title}: has no labelled frame to train on")
        width, height = size_of(next(iter(clip.frames())))
        shrinking = factor((height, width))
        self.size = size = width // shrinking, height // shrinking
        self.frames = [resize(to_rgb8(frame), size) for frame in _stretched(clip.frames())]
        self.labels = {index: resize_labels(truth, size) for index, truth in clip.truth.items()}
        self.labelled = sorted(self.labels)
        self.showing = [i for i in self.labelled if (self.labels[i] == FOREGROUND).any()]
        sparse = self.showing[:: 1 + len(self.showing) // _CUTOUTS]
        self.cutouts = [cutout for index in sparse for cutout in self._cut_out(index)]

    def _cut_out(self, index: int) -> Iterator[Image.Image]:
        parts = ndimage.label(self.labels[index] == FOREGROUND)[0]
        for number, box in enumerate(ndimage.find_objects(parts), 1):
            inside = parts[box] == number
            if inside.sum() >= _LEAST_CUTOUT:
                image = Image.fromarray(self.frames[index][box])
                outline = Image.fromarray(inside * np.uint8(255))
                image.putalpha(outline.filter(ImageFilter.GaussianBlur(0.5)))
                yield image

    def window(self, stage: Stage) -> Callable[[int], Shot]:
        """Part of the picture for a spell: zoomed, perhaps mirrored, sped up or run backwards."""
        step = stage.pick((1, 1, 1, 1, 2, 3, -1))
        middle = stage.pick(self.showing if self.showing and stage.chance(0.7) else self.labelled)
        last = len(self.frames) - 1
        first = int(np.clip(middle - step * stage.count(stage.length // 2, stage.length), 0, last))
        # A clip that is too short is played to and fro.
        indices = last - np.abs((first + step * np.arange(stage.length)) % (2 * last or 1) - last)
        zoom = min(stage.scale(0.7, 2), self.size[0] / stage.width, self.size[1] / stage.height)
        width, height = zoom * stage.width, zoom * stage.height
        places = np.argwhere(self.labels[middle] == FOREGROUND)
        y, x = stage.pick(places) if len(places) and stage.chance(0.7) else self._anywhere(stage)
        left = np.clip(x - stage.between(0.2, 0.8) * width, 0, max(self.size[0] - width, 0))
        top = np.clip(y - stage.between(0.2, 0.8) * height, 0, max(self.size[1] - height, 0))
        box = left, top, min(left + width, self.size[0]), min(top + height, self.size[1])
        mirror, colours = stage.sign(), stage.random.permutation(3)
        colours = colours if stage.chance(0.2) else np.arange(3)

        def view(pixels: np.ndarray, method: Image.Resampling) -> Image.Image:
            return Image.fromarray(pixels).resize(stage.size[::-1], method, box)

        def shot(time: int) -> Shot:
            index = int(indices[time])
            picture = textures.planar(view(self.frames[index], Image.Resampling.BICUBIC))
            labels = np.full(stage.size, OUTSIDE, np.uint8)
            if index in self.labels:
                labels[:] = np.asarray(view(self.labels[index], Image.Resampling.NEAREST))
            return Shot(picture[colours, :, ::mirror], labels[:, ::mirror])

        return shot

    def _anywhere(self, stage: Stage) -> tuple[float, float]:
        return stage.between(0, self.size[1]), stage.between(0, self.size[0])


def _stretched(frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """As a detector would see them, since 8 bits would flatten a narrow 16-bit range."""
    known = ranges.Range.start(True)
    for frame in frames:
        if ranges.is_followed(frame, ()):
            known = ranges.followed(known, ranges.probes(frame))[0]
            yield map_levels(frame, tuple(known.levels.tolist()))
        else:
            yield frame


def episode(seed: tuple[int, ...], source: Source | None = None) -> Episode:
    """Without a `source`, all of it is generated."""
    chunks = round(np.exp(np.random.default_rng([*seed, 1]).uniform(*np.log(_CHUNKS))))
    stage = Stage(seed, CHUNK * chunks, SIZE)
    filmed = functools.partial(films.filmed, stage, clean=stage.pick((0, 0, 20)))
    if source is None:
        film = filmed(films.generated(stage), has_objects=stage.chance(0.85))
    elif stage.chance(0.4):
        film = filmed(source.window(stage), has_objects=False, odds=0.3)
    else:
        film = filmed(source.window(stage), cutouts=source.cutouts, odds=0.6)
    return _recorded(stage, film)


def stark_episode(seed: tuple[int, ...]) -> Episode:
    """These are short, since nothing in them changes slowly."""
    stage = Stage(seed, 2 * CHUNK * _CHUNKS[0], SIZE)
    return _recorded(stage, films.stark(stage))


def _recorded(stage: Stage, film: films.Film) -> Episode:
    frames, labels = map(np.stack, zip(*map(film, range(stage.length)), strict=True))
    return Episode(_compressed(stage, frames) if stage.chance(0.35) else frames, labels)


def _compressed(stage: Stage, frames: np.ndarray) -> np.ndarray:
    """Through H.264, which freezes noise, smears moving edges and jolts at each key frame."""
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.height, encoder.width = stage.size
    encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, 25)
    encoder.gop_size = stage.pick((1, 12, 30, 250))
    encoder.thread_count = decoder.thread_count = 1
    encoder.options = {"preset": "superfast", "qp": str(stage.count(18, 35))}
    # One for each direction, or every frame would set up its own.
    there, back = av.video.reformatter.VideoReformatter(), av.video.reformatter.VideoReformatter()
    packets = []
    for time, frame in enumerate(frames):
        picture = there.reformat(av.VideoFrame.from_ndarray(frame, "rgb24"), format="yuv420p")
        picture.pts = time
        packets += encoder.encode(picture)
    packets += encoder.encode(None)
    decoded = (picture for packet in (*packets, None) for picture in decoder.decode(packet))
    return np.stack([back.reformat(picture, format="rgb24").to_ndarray() for picture in decoded])
