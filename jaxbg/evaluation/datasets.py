"""Clips with truth: CDnet's and LASIESTA's folders, a video with masks, arrays and scenes."""

import dataclasses
import logging
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxbg._base.errors import JaxbgError
from jaxbg.evaluation import masks
from jaxbg.evaluation.labels import FOREGROUND
from jaxbg.evaluation.scenes import Scene
from jaxbg.io.images import Size, size_of
from jaxbg.io.reading.inputs import PICTURE_SUFFIXES, Input, find_inputs
from jaxbg.io.reading.recording import Recording
from jaxbg.io.reading.urls import is_url

type PathLike = str | os.PathLike[str]

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Clip:
    """Frames that can be read again and again, and labels for some of them by index from 0.

    `size` is the truth's width and height; frames may have been scaled from it. `numbers` are
    what the frames are called in file names.
    """

    frames: Callable[[], Iterable[np.ndarray]]
    truth: Mapping[int, np.ndarray]
    size: Size
    numbers: Sequence[int]
    name: str = "clip"
    category: str = "clips"

    @property
    def title(self) -> str:
        return f"{self.category}/{self.name}"

    def busiest_frame(self) -> int:
        """The index of the frame whose truth has the most foreground, or else of the last."""
        areas = {i: np.count_nonzero(truth == FOREGROUND) for i, truth in self.truth.items()}
        return max(areas, key=areas.__getitem__, default=len(self.numbers) - 1)

    def labelled_only(self, indices: Iterable[int]) -> Clip:
        """The same frames, with the truth of all but these hidden."""
        kept = [index for index in indices if index in self.truth]
        return dataclasses.replace(self, truth=masks.LazyMasks(kept, self.truth.__getitem__))

    def as_background(self) -> Clip:
        """The same frames, all called background. The first quarter is left for settling in."""
        nothing, length = np.zeros(self.size[::-1], np.uint8), len(self.numbers)
        return dataclasses.replace(
            self, truth=masks.LazyMasks(range(length // 4, length), lambda _: nothing)
        )


def from_arrays(frames: Any, truth: Any = None, name: str = "clip") -> Clip:
    """Make a clip from frames in memory.

    Args:
        frames: a list or array of frames.
        truth: a mask for each frame, or `{index: mask}`.
        name: what reports call it.

    Returns:
        The `Clip`.
    """
    if not hasattr(frames, "__len__") or not len(frames):
        raise JaxbgError("frames must be a list or array, not empty: they are read more than once")
    if truth is not None and not isinstance(truth, Mapping) and len(truth) != len(frames):
        raise JaxbgError(
            f"there are {len(frames)} frames and {len(truth)} masks: "
            "to label only some frames, give {index: mask}"
        )
    given = truth if isinstance(truth, Mapping) else dict(enumerate(() if truth is None else truth))
    size = size_of(np.asarray(frames[0]))

    def checked(index: int) -> np.ndarray:
        mask = np.asarray(given[index])
        if not 0 <= index < len(frames) or mask.shape not in (size[::-1], (*size[::-1], 3)):
            raise JaxbgError(
                f"truth {index}, of shape {mask.shape}, fits none of the {len(frames)} frames "
                f"of shape {size[::-1]}"
            )
        return masks.as_labels(mask, f"truth {index}")

    labels = {index: checked(index) for index in sorted(given)}
    return Clip(lambda: frames, labels, size, range(1, len(frames) + 1), name)


def from_scene(scene: Scene, name: str = "scene") -> Clip:
    """Make a clip from a generated scene, scored from when its objects may first appear.

    Args:
        scene: one of `jaxbg.evaluation.scenes`.
        name: what reports call it.

    Returns:
        The `Clip`.
    """
    truth = masks.LazyMasks(
        range(scene.clean, len(scene)), lambda i: masks.as_labels(scene[i][1], name)
    )
    return Clip(scene.frames, truth, scene.size[::-1], range(1, len(scene) + 1), name)


def from_video(
    path: PathLike,
    truth: PathLike | None = None,
    *,
    scale: float = 1.0,
    first_number: int | None = None,
) -> Clip:
    """Make a clip from a video or a folder of pictures.

    Args:
        path: the video or folder.
        truth: a folder of masks for some or all of the frames.
        scale: the factor by which frames are resized. Truth keeps its size.
        first_number: the number in the name of the first frame's mask.

    Returns:
        The `Clip`.
    """
    if is_url(os.fspath(path)):
        raise JaxbgError("a live source cannot be read twice: record it to a file first")
    recording = Recording(_footage(path), scale=scale)
    first = next(iter(recording), None)
    if first is None:
        raise JaxbgError(f"{path}: holds no frames")
    numbers = _frame_numbers(recording)
    files = {} if truth is None else masks.match(Path(truth), numbers, first_number)
    place = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
    return Clip(
        lambda: (frame.pixels for frame in recording),
        masks.from_files(files, first.size, masks.read_truth),
        first.size,
        numbers,
        place.name if place.is_dir() else place.stem,
    )


def from_cdnet(folder: PathLike, *, scale: float = 1.0) -> Clip:
    """Make a clip from a folder in CDnet's format.

    Args:
        folder: it holds `input`, `groundtruth` and, to score only some frames, `temporalROI.txt`.
        scale: the factor by which frames are resized. Truth keeps its size.

    Returns:
        The `Clip`.
    """
    folder = Path(folder)
    clip = from_video(folder / "input", folder / "groundtruth", scale=scale)
    span = folder / "temporalROI.txt"
    if span.exists():
        first, last = _read_span(span)
        labelled = {clip.numbers[index]: index for index in clip.truth}
        missing = next((n for n in range(first, last + 1) if n not in labelled), None)
        if missing is not None:
            raise JaxbgError(f"{span} scores frames {first} to {last}, but {missing} has no truth")
        clip = clip.labelled_only(labelled[number] for number in range(first, last + 1))
    place = Path(os.path.abspath(folder))  # noqa: PTH100
    return dataclasses.replace(clip, name=place.name, category=place.parent.name or "clips")


def from_lasiesta(folder: PathLike, *, scale: float = 1.0) -> Clip:
    """Make a clip from a sequence in LASIESTA's format. That of `I_SI_01` is in category `I_SI`.

    Args:
        folder: it holds the frames, and its truth is beside it, in `NAME-GT` or `NAME_GT`.
        scale: the factor by which frames are resized. Truth keeps its size.

    Returns:
        The `Clip`.
    """
    truth = _truth_beside(folder)
    if truth is None:
        raise JaxbgError(f"{folder}: has no folder of truth beside it, with -GT after its name")
    clip = from_video(folder, truth, scale=scale)
    kind = re.fullmatch(r"([IO]_[A-Z]+)_\d+", clip.name)
    return dataclasses.replace(clip, category=kind[1] if kind else truth.parent.name or "clips")


def find_clips(root: PathLike, *, scale: float = 1.0) -> list[Clip]:
    """Find every clip in CDnet's or LASIESTA's format.

    Args:
        root: the folder at or below which to look.
        scale: the factor by which frames are resized. Truth keeps its size.

    Returns:
        A list of `Clip`s.
    """
    if not Path(root).exists():
        raise JaxbgError(f"{root}: no such file or folder")
    clips: dict[str, Clip] = {}
    for folder, children, files in os.walk(root, followlinks=True):
        children.sort()
        if {"input", "groundtruth"} <= set(children):
            children.clear()
            clip = from_cdnet(folder, scale=scale)
        elif _truth_beside(folder) and any(
            Path(f).suffix.lower() in PICTURE_SUFFIXES for f in files
        ):
            clip = from_lasiesta(folder, scale=scale)
        else:
            continue
        if clips.setdefault(clip.title, clip) is not clip:
            raise JaxbgError(f"{root}: holds two clips that are both called {clip.title}")
    if not clips:
        raise JaxbgError(
            f"{root}: holds no clip with `input` and `groundtruth` folders, or with NAME and "
            "NAME-GT; for a video or a folder of pictures, give its masks with --truth"
        )
    return list(clips.values())


def result_masks(
    clip: Clip, folder: PathLike, first_number: int | None = None
) -> Mapping[int, np.ndarray]:
    """Another tool's masks for a clip. There must be one for every frame that has truth."""
    files = masks.match(Path(folder), clip.numbers, first_number)
    missing = [clip.numbers[index] for index in clip.truth if index not in files]
    if missing:
        raise JaxbgError(
            f"{folder}: has no mask for {len(missing)} of the {len(clip.truth)} frames with "
            f"truth, the first being frame {missing[0]}"
        )
    return masks.from_files(files, clip.size, masks.read_result)


def _truth_beside(folder: PathLike) -> Path | None:
    """LASIESTA's archives say `-GT`, and its web page says `_GT`."""
    place = os.path.abspath(folder)  # noqa: PTH100
    return next((path for mark in "-_" if (path := Path(f"{place}{mark}GT")).is_dir()), None)


def _footage(path: PathLike) -> list[Input]:
    """Truth is for a folder's frames or for its videos, so a preview or thumbnail is left out."""
    first, *rest = find_inputs([path])
    is_own = bool(first.pictures) and first.pictures[0].parent == Path(path)
    kept = [first]
    strays: list[Input] = []
    for item in rest:
        is_stray = is_own or bool(item.pictures) != bool(first.pictures)
        (strays if is_stray else kept).append(item)
    if strays:
        more = f" and {len(strays) - 1:,} more inputs" if strays[1:] else ""
        which = "the pictures in " * bool(strays[0].pictures) + strays[0].name
        _log.warning(f"{path}: passed over {which}{more} (not part of the clip)")
    return kept


def _frame_numbers(recording: Recording) -> Sequence[int]:
    pictures = [path for item in recording.inputs for path in item.pictures]
    own = [number for path in pictures if (number := masks.number_in(path)) is not None]
    if pictures and len(set(own)) == len(pictures):
        return own
    # A video's header may give no count, or a wrong one.
    return range(1, (len(pictures) or sum(1 for _ in recording)) + 1)


def _read_span(path: Path) -> tuple[int, int]:
    try:
        first, last = map(int, path.read_text("utf-8-sig").split())
    except ValueError:
        raise JaxbgError(f"{path}: expected two numbers, the first and last frame scored") from None
    if first > last:
        raise JaxbgError(f"{path}: the first frame scored, {first}, is after the last, {last}")
    return first, last
