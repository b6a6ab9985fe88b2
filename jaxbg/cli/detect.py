"""`jaxbg detect`: masks, an overlay, events and clips, from files or a camera."""

import argparse
import contextlib
import ctypes
import platform
import signal
import threading
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path

lazy import jax

from jaxbg._base.errors import JaxbgError
from jaxbg.cli import options, region_options
from jaxbg.cli.camera_check import CameraCheck
from jaxbg.cli.detect_outputs import Outputs, claiming_outputs, without_outputs
from jaxbg.cli.main import report
from jaxbg.cli.options import non_negative, positive, seconds
from jaxbg.cli.progress import Progress
from jaxbg.cli.summary import Summary
from jaxbg.io.events.clips import DEFAULT_PADDING
from jaxbg.io.events.hooks import DEFAULT_TIMEOUT
from jaxbg.io.events.rules import MIN_AREA_PIXELS, MIN_AREA_SHARE, EventRules
from jaxbg.io.reading.inputs import Input, find_inputs
from jaxbg.io.reading.recording import Recording
from jaxbg.io.reading.urls import is_url
lazy from jaxbg._base.parts import replace
lazy from jaxbg._driver.detector import Detector, State
lazy from jaxbg._saving.states import load
lazy from jaxbg.io.watch import Watch

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def _date(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        example = "2027-01-04 18:30 or 2027-01-04T18:30:00+01:00"
        raise argparse.ArgumentTypeError(f"expected a date like {example}, not {text!r}") from None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="a video, a folder or glob of pictures or videos, a TIFF, a .npy, "
        "an rtsp:// or http:// URL, or webcam:0",
    )
    options.add_model(parser)
    options.add_scale(parser)
    _add_reading(parser.add_argument_group("reading"))
    region_options.add_arguments(parser)
    _add_writing(parser.add_argument_group("writing"))
    options.add_overwrite(parser)
    _add_events(parser.add_argument_group("events (areas in source pixels, durations in seconds)"))
    _add_state(parser.add_argument_group("saving and resuming"))


def _add_reading(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--join", action="store_true", help="treat the inputs as one recording")
    add("--start", type=seconds, default=0.0, metavar="TIME", help="in seconds or H:MM:SS")
    add("--end", type=seconds, metavar="TIME", help="stop before this time")
    add(
        "--started-at",
        type=_date,
        metavar="DATE",
        help='when the recording began, as in "2027-01-04 18:30" (default: the date in the file)',
    )
    options.add_reading(group)


def _add_writing(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("-o", "--output", type=Path, metavar="OUT", help="a folder of masks, or an overlay video")
    add("--events", type=Path, metavar="FILE", help="a .csv or .jsonl with a row for each event")
    add(
        "--boxes",
        type=Path,
        metavar="FILE",
        help="the same for each object in each frame, or a .txt in MOTChallenge's format",
    )
    add("--clips", type=Path, metavar="DIR", help="a folder with a video of each event")
    add("--clip-boxes", action="store_true", help="draw each object's box on the clips")
    add("--report", type=Path, metavar="DIR", help="a folder with a page to review the events on")
    add(
        "--on-event",
        metavar="COMMAND",
        help="run this, with no shell, as each event starts and ends; it reads the event as JSON",
    )
    add(
        "--on-event-timeout",
        type=positive,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="stop that command if it takes longer (default: %(default)g)",
    )


def _add_events(group: argparse._ArgumentGroup) -> None:
    def add(flag: str, unit: str, meaning: str, default: float | None, shown: str = "") -> None:
        explained = f"{meaning} (default: {shown or default})"
        group.add_argument(flag, type=non_negative, default=default, metavar=unit, help=explained)

    least = f"{100 * MIN_AREA_SHARE:g}%% of the frame, and at least {MIN_AREA_PIXELS}"
    add("--min-area", "AREA", "ignore smaller objects", None, least)
    add("--still-area", "AREA", "objects this large count even at rest", None, "none do")
    add("--min-length", "SECONDS", "ignore shorter events", EventRules.min_length)
    add("--gap", "SECONDS", "join events no further apart", EventRules.gap)
    add("--padding", "SECONDS", "before and after the event in a clip", DEFAULT_PADDING)


def _add_state(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--save-state", type=Path, metavar="FILE", help="save the model and what it has learnt")
    add(
        "--save-every",
        type=positive,
        default=300.0,
        metavar="SECONDS",
        help="how often, besides at the end (default: %(default)g)",
    )
    add("--load-state", type=Path, metavar="FILE", help="resume, and add to existing outputs")
    add("--freeze", action="store_true", help="score against the loaded state without learning")


def run(args: argparse.Namespace) -> int:
    _keep_freed_memory()
    inputs = without_outputs(args, find_inputs(args.inputs))
    with claiming_outputs(args):
        return _detect(args, inputs)


def _detect(args: argparse.Namespace, inputs: Sequence[Input]) -> int:
    groups = [inputs] if args.join else [[item] for item in inputs]
    for item in inputs[:-1]:
        if is_url(item.address) and not item.address.lower().startswith("http"):
            raise JaxbgError(f"{item.name}: a camera never ends, so run one command for each")
    if args.freeze and not args.load_state:
        raise JaxbgError("--freeze needs a background to keep: give --load-state")
    if args.save_state and len(groups) > 1:
        raise JaxbgError("--save-state keeps one state: give one input, or --join them")
    if args.started_at and len(groups) > 1:
        raise JaxbgError("--started-at dates one recording: give one input, or --join them")
    summary = Summary(inputs)

    def fail(group: Sequence[Input], error: JaxbgError) -> None:
        summary.add_failure(group, error)
        report(error, args.scale)

    stop = threading.Event()
    reading = {name: vars(args)[name] for name in ("scale", "start", "end", "started_at")}
    reading |= options.reading(args)
    recordings = [
        Recording(group, **reading, on_damage=partial(fail, group), stop=stop) for group in groups
    ]
    region_options.check_early(args, inputs)
    outputs = Outputs(args, recordings, stop)
    detector, state = _starting_point(args)

    def process(recording: Recording, progress: Progress) -> None:
        watch = Watch(
            detector,
            recording,
            state=state,
            learn=not args.freeze,
            roi=args.roi,
            exclude=args.exclude,
            zones=args.zones,
            save_to=args.save_state,
            save_every=args.save_every,
            events_only=not args.output,
        )
        if _GLIBC:  # An earlier input's state must count as free memory for this one's.
            _GLIBC.malloc_trim(0)
        camera = None if detector.moving else CameraCheck()
        done_before = summary.frames, len(summary.errors)
        try:
            with outputs.taking(recording), contextlib.closing(iter(watch)) as masks:
                for frame, mask in masks:
                    outputs.add(frame, mask)
                    summary.add(frame, mask)
                    progress.add(frame)
                    if camera and camera.add(frame, mask):
                        summary.add_moving_camera(frame)
        except JaxbgError as error:
            recording.on_damage(error)
        finally:
            summary.end_recording(watch.watched)
        if (summary.frames, len(summary.errors)) == done_before and not stop.is_set():
            name = recording.inputs[0].name
            recording.on_damage(JaxbgError(f"{name}: no frames from {args.start:g} s on"))

    def notes() -> list[str]:
        return [*summary.lines(outputs.events.finder), *summary.errors]

    summary.start(blind_frames=detector.warmup - detector.delay if state is None else 0)
    with _stopping_on_signals(stop) as signals:
        try:
            with Progress(detector.delay) as progress, outputs:
                if page := outputs.events.page:
                    outputs.callback(lambda: page.notes.extend(notes()))
                for recording in recordings:
                    if not stop.is_set():
                        process(recording, progress)
                summary.end(is_complete=not stop.is_set())
        finally:
            written = outputs.summary() if summary.frames else []
            print(*summary.lines(outputs.events.finder), *written, sep="\n")
    return 128 + signals[0] if signals else int(bool(summary.errors))


def _keep_freed_memory() -> None:
    """glibc would return large buffers to the system, for each frame to fault in anew."""
    if _GLIBC:
        trim_threshold, mmap_max, arena_max = -1, -4, -8
        for parameter, value in {trim_threshold: 2**30, mmap_max: 0, arena_max: 1}.items():
            _GLIBC.mallopt(parameter, value)


def _starting_point(args: argparse.Namespace) -> tuple[Detector, State | None]:
    if not args.load_state:
        return options.detector(args), None

    # Built first, because that imports any classes of the user's that the file names.
    asked = options.detector(args) if args.model else None
    saved, state = load(args.load_state, like=asked)
    detector = asked or replace(saved, dict(args.changes))
    if len({jax.tree.structure(detector), jax.tree.structure(saved)}) > 1:
        raise JaxbgError(
            f"{args.load_state}: saved with other parts or sizes than --model and --set ask for; "
            "leave them out to use the saved ones"
        )
    return detector, state


@contextlib.contextmanager
def _stopping_on_signals(stop: threading.Event) -> Iterator[list[int]]:
    """Ctrl-C, SIGTERM or SIGHUP ends the input, so that all else ends as it does for a file."""
    received: list[int] = []

    def on_signal(number: int, _: object) -> None:
        received.append(number)
        stop.set()
        if received.count(signal.SIGINT) > 2:  # One may be an echo, from a shell or a launcher.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.raise_signal(signal.SIGINT)

    may_handle = threading.current_thread() is threading.main_thread()
    numbers = [signal.SIGINT, signal.SIGTERM]
    # Windows has no hang-ups, and `nohup` asks for them to be ignored.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    earlier = {number: signal.signal(number, on_signal) for number in numbers if may_handle}
    try:
        yield received
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
