"""Everything that `jaxbg detect` writes. No file is touched until there is a result for it."""

import argparse
import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from tqdm import tqdm

from jaxbg._base.errors import JaxbgError
from jaxbg._base.files import naming_errors
from jaxbg.cli.options import refuse_existing
from jaxbg.io.events.boxes import Box
from jaxbg.io.events.clips import ClipWriter, short_name
from jaxbg.io.events.finder import EventFinder, EventRules
from jaxbg.io.events.spans import Event
from jaxbg.io.images import resize
from jaxbg.io.reading.recording import Frame, Recording
from jaxbg.io.writing.masks import MaskWriter
from jaxbg.io.writing.tables import TableWriter, check_table_suffix
from jaxbg.io.writing.video import VideoWriter, check_video_suffix, overlay


class Outputs(contextlib.ExitStack):
    """Checks the paths at once. Use it in a `with` block, and `taking` for each recording."""

    def __init__(self, args: argparse.Namespace, recordings: Sequence[Recording]) -> None:
        super().__init__()
        self._args = args
        self._is_video = bool(args.output and args.output.suffix and not args.output.is_dir())
        self._pictures = self._picture_paths(recordings) if args.output else {}
        self._check_paths(recordings)
        self._rules = EventRules(args.min_area, args.still_area, args.min_length, args.gap)
        self._clips = ClipWriter(args.clips, args.padding) if args.clips else None
        self._events: TableWriter | None = None
        self._boxes: TableWriter | None = None
        self._event_count = 0
        asked = [args.output, args.events, args.boxes, args.clips, args.save_state]
        self._prints_events = not any(asked)

    def __enter__(self) -> Self:
        return self

    @contextlib.contextmanager
    def taking(self, recording: Recording) -> Iterator[None]:
        """However the recording ends, its open event is reported and its videos are closed."""
        self._finder = EventFinder(self._rules)
        self._picture_path = self._pictures.get(recording)
        self._video: VideoWriter | None = None
        with contextlib.ExitStack() as self._closing:
            if self._clips:
                self._closing.enter_context(self._clips)
            self._closing.callback(lambda: self._add_event(self._finder.finish()))
            yield

    def add(self, frame: Frame, mask: np.ndarray) -> None:
        if self._picture_path:
            self._add_picture(self._picture_path, frame, mask)
        if self._args.events or self._args.boxes or self._clips or self._prints_events:
            self._add_objects(frame, self._rules.boxes(frame, mask))

    def summary(self) -> list[str]:
        args, count = self._args, self._event_count
        events = f"{count} event{'s' * (count != 1)}"
        videos = [str(path) for path in self._pictures.values() if path.exists()]
        written = {
            "overlay" if self._is_video else "masks": ", ".join(videos)
            if self._is_video
            else args.output,
            events: "listed above" if self._prints_events and count else args.events,
            "boxes": args.boxes,
            f"clips of {events}": args.clips,
            "state": args.save_state,
        }
        return [f"{what}: {where}" for what, where in written.items() if where]

    def _add_picture(self, path: Path, frame: Frame, mask: np.ndarray) -> None:
        if not self._is_video:
            MaskWriter(path).write(resize(mask, frame.size), frame.at.position)
            return
        if self._video is None:
            self._video = self._closing.enter_context(VideoWriter(path, frame.at.source.fps))
            self._video_began = frame.at.clock
        self._video.write(overlay(frame.original(), mask), frame.at.clock - self._video_began)

    def _add_objects(self, frame: Frame, boxes: list[Box]) -> None:
        if self._args.events and not self._events:
            self._events = self.enter_context(TableWriter(self._args.events, Event._fields))
        if self._args.boxes and not self._boxes:
            columns = ("file", "frame", "time", *Box._fields)
            self._boxes = self.enter_context(TableWriter(self._args.boxes, columns))
        if self._boxes:
            at = frame.at
            self._boxes.write((at.source.name, at.number, at.time, *box) for box in boxes)
        self._add_event(self._finder.update(frame, boxes))
        if self._clips:
            self._clips.update(frame, self._finder)

    def _add_event(self, event: Event | None) -> None:
        if event:
            self._event_count += 1
            if self._events:
                self._events.write([event])
            if self._prints_events:
                tqdm.write(
                    f"{event.file}: {event.start_time:.2f} s to {event.end_time:.2f} s, "
                    f"{event.width}x{event.height} at {event.x},{event.y}"
                )

    def _picture_paths(self, recordings: Sequence[Recording]) -> dict[Recording, Path]:
        """Where each recording's masks or overlay go: several get a name each, from their own."""
        output: Path = self._args.output
        if len(recordings) == 1:
            return {recordings[0]: output}
        names = [short_name(recording.inputs[0].name) for recording in recordings]
        if len({name.casefold() for name in names}) < len(names):
            names = [f"{number}_{name}" for number, name in enumerate(names, 1)]
        return {
            recording: output.with_stem(f"{output.stem}_{name}")
            if self._is_video
            else output / name
            for recording, name in zip(recordings, names, strict=True)
        }

    def _check_paths(self, recordings: Sequence[Recording]) -> None:
        args = self._args
        paths = [*self._pictures.values(), args.events, args.boxes, args.clips, args.save_state]
        if self._is_video:
            check_video_suffix(args.output)
        for table in filter(None, [args.events, args.boxes]):
            check_table_suffix(table)

        inputs = [item for recording in recordings for item in recording.inputs]
        read = {Path(item.address) for item in inputs}
        read |= {picture.parent for item in inputs for picture in item.pictures}
        taken = {path.resolve() for path in read}
        for path in filter(None, paths):
            if path.resolve() in taken:
                raise JaxbgError(f"{path} is also an input or another output; choose another name")
            taken.add(path.resolve())

        resumes = args.save_state and args.load_state
        if resumes and args.save_state.resolve() == args.load_state.resolve():
            paths.pop()
        refuse_existing(paths, args.overwrite)
        # These may be first written hours from now.
        for folder in filter(None, [args.clips, args.save_state and args.save_state.parent]):
            with naming_errors(folder):
                folder.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
        if args.save_state and args.save_state.is_dir():
            raise JaxbgError(f"{args.save_state} is a folder; --save-state needs a file's name")
