"""Everything that `jaxbg detect` writes. Only the report's page is written before any result."""

import argparse
import contextlib
import logging
import re
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from jaxbg._base.errors import JaxbgError
from jaxbg.cli.detect_events import EventOutputs
from jaxbg.cli.detect_names import recording_paths
from jaxbg.cli.detect_resume import adds_to_outputs, free_name, last_number, used_names
from jaxbg.cli.locks import claiming
from jaxbg.cli.options import refuse_existing
from jaxbg.io.events.clips import short_name
from jaxbg.io.images import resize
from jaxbg.io.reading.inputs import Input
from jaxbg.io.reading.recording import Frame, Recording
from jaxbg.io.writing.masks import MaskWriter
from jaxbg.io.writing.video import VideoWriter, check_video_suffix, overlay

_log = logging.getLogger(__name__)


def _is_video(args: argparse.Namespace) -> bool:
    return bool(args.output and args.output.suffix and not args.output.is_dir())


@contextlib.contextmanager
def claiming_outputs(args: argparse.Namespace) -> Iterator[None]:
    """Keep other runs off the outputs. It also shows that they can be written, hours from now."""
    files, folders = [args.events, args.boxes, args.save_state], [args.clips, args.report]
    (files if _is_video(args) else folders).append(args.output)
    # A name that is given twice is reported as such by `Outputs`.
    distinct = {path.resolve(): path for path in filter(None, files + folders)}
    with contextlib.ExitStack() as claims:
        for path in distinct.values():
            claims.enter_context(claiming(path, path in folders and not path.is_file()))
        yield


def _earlier_overlays(output: Path, inputs: Sequence[Input]) -> list[Path]:
    """The videos with a name that `recording_paths` or `free_name` makes of `output`."""
    names = "|".join(re.escape(short_name(item.name)) for item in inputs)
    pattern = rf"{re.escape(output.stem)}_(\d+_)?({names})(_\d+)?{re.escape(output.suffix)}"
    files = (Path(item.address).name for item in inputs)
    return used_names(output) + [
        output.with_name(name) for name in filter(re.compile(pattern).fullmatch, files)
    ]


def without_outputs(args: argparse.Namespace, inputs: Sequence[Input]) -> list[Input]:
    """An earlier run's outputs are no footage, though they lie below an input folder."""
    typed = {Path(name).resolve() for name in args.inputs}
    earlier = _earlier_overlays(args.output, inputs) if _is_video(args) else [args.output]
    earlier += [args.clips, *(used_names(args.report) if args.report else ())]
    places = {item: Path(item.address).resolve() for item in inputs}
    for path in filter(None, earlier):
        real = path.resolve()
        if real.exists() and typed.intersection(real.parents) and real not in typed:
            kept = [item for item in inputs if not places[item].is_relative_to(real)]
            if len(kept) == len(inputs):
                continue
            # Only its name says that it is an overlay, which is too little to replace it on.
            if real.is_file() and args.overwrite and not adds_to_outputs(args):
                raise JaxbgError(
                    f"{path} is in an input folder and may be footage; "
                    "remove it, or choose another name for the overlay"
                )
            _log.warning("%s: passed over, because it holds this command's output", path)
            inputs = kept
    if not inputs:
        raise JaxbgError(f"{args.inputs[0]}: holds nothing but this command's output")
    return list(inputs)


class Outputs(contextlib.ExitStack):
    """Checks the paths at once. Use it in a `with` block, and `taking` for each recording."""

    def __init__(
        self, args: argparse.Namespace, recordings: Sequence[Recording], stop: threading.Event
    ) -> None:
        super().__init__()
        self._args = args
        self._is_video = _is_video(args)
        self._pictures = (
            recording_paths(args.output, recordings, is_folder=not self._is_video)
            if args.output
            else {}
        )
        self._adds = adds_to_outputs(args)
        if self._adds and self._is_video:
            self._pictures = {each: free_name(path) for each, path in self._pictures.items()}
        self._renumbered: list[str] = []
        self.events = EventOutputs(args, recordings, stop)
        self._check_paths(recordings)

    def __enter__(self) -> Self:
        self.enter_context(self.events)
        return self

    @contextlib.contextmanager
    def taking(self, recording: Recording) -> Iterator[None]:
        """However the recording ends, its open event is reported and its videos are closed."""
        self._picture_path = self._pictures.get(recording)
        self._video: VideoWriter | None = None
        self._mask_offset: int | None = None
        with contextlib.ExitStack() as self._closing, self.events.taking(recording):
            yield

    def add(self, frame: Frame, mask: np.ndarray) -> None:
        if self._picture_path:
            self._add_picture(self._picture_path, frame, mask)
        self.events.add(frame, mask)

    def summary(self) -> list[str]:
        videos = ", ".join(str(path) for path in self._pictures.values() if path.exists())
        written = {
            **({"overlay": videos} if self._is_video else {"masks": self._args.output}),
            "masks follow the earlier ones": ", ".join(self._renumbered),
            **self.events.summary(),
            "state": self._args.save_state,
        }
        return [f"{what}: {where}" for what, where in written.items() if where]

    def _add_picture(self, path: Path, frame: Frame, mask: np.ndarray) -> None:
        if not self._is_video:
            if self._mask_offset is None:
                self._mask_offset = self._offset(path, frame.at.position)
            MaskWriter(path).write(resize(mask, frame.size), frame.at.position + self._mask_offset)
            return
        if self._video is None:
            self._video = self._closing.enter_context(VideoWriter(path, frame.at.source.fps))
            self._video_began = frame.at.clock
        self._video.write(overlay(frame.original(), mask), frame.at.clock - self._video_began)

    def _offset(self, folder: Path, position: int) -> int:
        """A resumed run's masks keep their frames' numbers only if those come after the others."""
        last = last_number(folder, r"(\d+)\.png") if self._adds else 0
        if last > position:
            self._renumbered.append(f"frame {position} is {folder / f'{last + 1:06d}.png'}")
        return max(last - position, 0)

    def _check_paths(self, recordings: Sequence[Recording]) -> None:
        args = self._args
        paths = [*self._pictures.values(), *self.events.paths, args.save_state]
        if self._is_video:
            check_video_suffix(args.output)

        inputs = [item for recording in recordings for item in recording.inputs]
        read = {Path(item.address) for item in inputs}
        read |= {picture.parent for item in inputs for picture in item.pictures}
        taken = {path.resolve() for path in read}
        for path in filter(None, paths):
            if path.resolve() in taken:
                raise JaxbgError(f"{path} is also an input or another output; choose another name")
            taken.add(path.resolve())

        state = paths.pop()
        refuse_existing(paths, args.overwrite or self._adds)
        if not (state and args.load_state and state.resolve() == args.load_state.resolve()):
            refuse_existing([state], args.overwrite)
        if args.save_state and args.save_state.is_dir():
            raise JaxbgError(f"{args.save_state} is a folder; --save-state needs a file's name")
