"""The names of the outputs that each recording has to itself."""

from collections.abc import Sequence
from pathlib import Path

from jaxbg.io.events.clips import short_name
from jaxbg.io.reading.recording import Recording


def recording_paths(
    output: Path, recordings: Sequence[Recording], is_folder: bool = False
) -> dict[Recording, Path]:
    """One recording gets `output`. Several get a name each, from their own."""
    if len(recordings) == 1:
        return {recordings[0]: output}
    names = [short_name(recording.inputs[0].name) for recording in recordings]
    if len({name.casefold() for name in names}) < len(names):
        names = [f"{number}_{name}" for number, name in enumerate(names, 1)]
    return {
        recording: output / name if is_folder else output.with_stem(f"{output.stem}_{name}")
        for recording, name in zip(recordings, names, strict=True)
    }
