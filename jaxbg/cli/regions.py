"""`jaxbg regions`: a frame with a pixel grid and the regions drawn on it, to check them."""

import argparse
import contextlib
from pathlib import Path

from jaxbg._base.errors import JaxbgError
from jaxbg._base.files import replacing
from jaxbg.cli import options, region_options
from jaxbg.cli.region_picture import draw_regions
from jaxbg.io.events.regions import region_mask, watched_mask
from jaxbg.io.reading.recording import Recording

_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", metavar="INPUT", help="any input that `jaxbg detect` takes")
    add(
        "-o",
        "--output",
        type=Path,
        default=Path("regions.png"),
        metavar="PICTURE",
        help="a .png or .jpg (default: %(default)s)",
    )
    add("--at", type=options.seconds, default=0.0, metavar="TIME", help="in seconds or H:MM:SS")
    options.add_reading(parser)
    options.add_overwrite(parser)
    region_options.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    output: Path = args.output
    if output.suffix.lower() not in _FORMATS:
        raise JaxbgError(f"{output}: the picture's name must end in .png or .jpg")
    recording = Recording(args.input, start=args.at, **options.reading(args))
    read = [picture for item in recording.inputs for picture in item.pictures]
    for regions in (args.roi, args.exclude, *args.zones.values()):
        read += map(Path, regions or [])
    if output.exists() and output.resolve() in {path.resolve() for path in read}:
        raise JaxbgError(f"{output} is also an input; choose another name")
    options.refuse_existing([output], args.overwrite)

    with contextlib.closing(iter(recording)) as frames:
        frame = next(frames, None)
    if frame is None:
        raise JaxbgError(f"{recording.inputs[0].name}: no frames from {args.at:g} s on")
    watched = watched_mask(frame.size, args.roi, args.exclude, args.zones)
    zones = {name: region_mask(zone, frame.size) for name, zone in args.zones.items()}
    with replacing(output) as file:
        draw_regions(frame.original(), watched, zones).save(file, _FORMATS[output.suffix.lower()])
    width, height = frame.size
    print(f"wrote {output}: the {width}x{height} frame at {frame.at.clock:.2f} s")
    print(f"watched: {watched.mean():.1%} of the frame" + "; the rest is red" * (not watched.all()))
    for name, zone in zones.items():
        print(f"zone {name}: {zone.mean():.1%} of the frame, {watched[zone].mean():.0%} watched")
