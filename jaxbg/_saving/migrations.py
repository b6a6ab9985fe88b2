"""Carrying files of earlier formats forward, one format at a time.

A change to a part's name, to a default or to a state needs a new `VERSION` and a step here, once
the present version has been released.
"""

import dataclasses
import functools
import json
from collections.abc import Callable, Iterator
from importlib import resources
from typing import Any, NamedTuple

import numpy as np

from jaxbg import admission, models, thresholds
from jaxbg._base.errors import JaxbgError
from jaxbg._saving.classes import class_name, known_classes

VERSION = 2


class Contents(NamedTuple):
    """A file's description of its detector, and its maps and state by name."""

    detector: Any
    arrays: dict[str, np.ndarray]


def header(file_format: str, detector: dict[str, Any]) -> dict[str, Any]:
    return {"format": file_format, "version": VERSION, "detector": detector}


def upgraded(document: Any, file_format: str, arrays: dict[str, np.ndarray]) -> Contents:
    """What a file of any released version holds, as the present version would hold it."""
    if not isinstance(document, dict) or document.get("format") != file_format:
        raise JaxbgError(f"not a {file_format} file: 'format' must be '{file_format}'")
    version = document.get("version")
    if type(version) is not int or not 1 <= version <= VERSION:
        raise JaxbgError(f"its 'version' is {version!r}, and this jaxbg reads 1 to {VERSION}")
    contents = Contents(document.get("detector"), arrays)
    for earlier in range(version, VERSION):
        contents = _STEPS[earlier](contents)
    return contents


def _from_format_1(contents: Contents) -> Contents:
    detector, arrays = _spelt_out(contents.detector), contents.arrays
    for part in _parts(detector, admission.Selective):
        part.setdefault("leeway", 0.0)
        part.setdefault("lamps", False)
    for part in _parts(detector, thresholds.Habitual):
        part.setdefault("outlier", 5.0)
    for part in _parts(detector, models.KernelDensity):
        part.setdefault("leave_out", True)
    for part in _parts(detector, models.Tolerant):
        # Following the frame's contrast does the work that these two did.
        weights = [part.pop(name, 0) for name in ("grey", "night")]
        part.setdefault("adaptation", float(weights != [0, 0]))
        for name, value in _NOISE_UNUSED.items():
            part.setdefault(name, value)
        arrays = _with_finer_samples(arrays)
    for part in _parts(detector, models.MotionAware):
        part.setdefault("slip", 0.0)
        # Format 2 also flags where the frame before could be learnt. Take that to be everywhere.
        arrays = arrays | {
            name.removesuffix("1/seen") + "2": np.ones(plane.shape, bool)
            for name, plane in arrays.items()
            if name.endswith("/1/seen")
        }
    if "state/extent" in arrays:
        *cameras, _, height, width, channels = arrays["state/extent"].shape
        axes = (np.zeros((*cameras, size), bool) for size in (height, width, channels))
        arrays = arrays | {f"state/extent/{i}": axis for i, axis in enumerate(axes)}
        arrays |= {
            "state/range/levels": np.tile(np.array([0, 65535], np.float32), (*cameras, 1)),
            "state/range/last": np.zeros((*cameras, 1024), np.float32),
            "state/range/pictures": np.full(cameras, 2, np.int32),
        }
    return Contents(detector, arrays)


_NOISE_UNUSED = {"edge_noise": 0.0, "level_noise": 0.0, "colour_noise": 0.0, "rate": 0.04}


_STEPS: dict[int, Callable[[Contents], Contents]] = {1: _from_format_1}


@functools.cache
def _format_1() -> dict[str, Any]:
    """Each class by the name that format 1 gave it: its public name, and its defaults then."""
    return json.loads(resources.files(__package__).joinpath("format_1.json").read_bytes())


def _spelt_out(part: Any) -> Any:
    """A part of format 1 with public names, and with every setting that it left out."""
    if not isinstance(part, dict) or not isinstance(part.get("class"), str):
        return part
    then = _format_1().get(part["class"]) or _of_users_class(part["class"])
    whole = then["defaults"] | part | {"class": then["name"]}
    return {name: _spelt_out(value) for name, value in whole.items()}


def _of_users_class(name: str) -> dict[str, Any]:
    """A user's class keeps its name, and inherits the earlier defaults that it does not replace."""
    defaults: dict[str, Any] = {}
    if kind := known_classes().get(name):
        by_name = {then["name"]: then["defaults"] for then in _format_1().values()}
        for base in kind.__mro__:
            for setting, value in by_name.get(class_name(base), {}).items():
                if _field(kind, setting) is _field(base, setting):
                    defaults.setdefault(setting, value)
    return {"name": name, "defaults": defaults}


def _field(kind: Any, name: str) -> dataclasses.Field | None:
    return kind.__dataclass_fields__.get(name)


def _parts(part: Any, kind: type) -> Iterator[dict[str, Any]]:
    """The descriptions, at or below `part`, of parts of this class or of a subclass."""
    if isinstance(part, dict):
        if issubclass(known_classes().get(str(part.get("class")), object), kind):
            yield part
        for value in list(part.values()):
            yield from _parts(value, kind)


def _with_finer_samples(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """`Tolerant`'s windows of format 1 in the bits of format 2, with noise yet to be measured."""
    arrays = dict(arrays)
    for window in [name.removesuffix("filled") for name in arrays if name.endswith("/filled")]:
        rings = {name: ring for name, ring in arrays.items() if name.startswith(window + "rings/")}
        is_packed = all(name.endswith("/0") for name in rings)
        if window + "extra/level" in arrays or not (is_packed or window + "rings/0/5" in rings):
            continue
        if is_packed:
            arrays |= {name: _repacked(ring) for name, ring in rings.items()}
        guess = np.full_like(arrays[window + "filled"][..., ::4, ::4], 0.012)
        arrays |= {f"{window}extra/{name}": guess for name in ("level", "edges", "colour")}
    return arrays


def _repacked(words: np.ndarray) -> np.ndarray:
    """Both layouts are written out, so that this step outlives a change to the present one."""
    packed = np.int32(-(2**31)) | 4 * (words & 127)
    fields = [(7, 9, 15, 0.8), (13, 14, 15, 0.8), (19, 19, 31, 1.0), (25, 25, 31, 1.0)]
    for old_shift, new_shift, steps, greatest_root in fields:
        value = ((words >> old_shift & 63) - 31) / 32
        root = np.sign(value) * np.minimum(np.sqrt(np.abs(value)) / greatest_root, 1)
        packed |= np.round(steps * (root + 1)).astype(np.int32) << new_shift
    return np.where(words < 0, packed, 0)
