"""A detector as readable, versioned JSON. Nothing in a file is ever run."""

import contextlib
import dataclasses
import importlib
import json
import typing
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from jaxbg.detector import Detector
from jaxbg.errors import JaxbgError, suggest
from jaxbg.io.files import replacing
from jaxbg.parts import Part

FORMAT = "jaxbg settings"
VERSION = 1
_MAP = "per-pixel map"
"""Stands in the JSON for an array, which is stored under the setting's dotted path."""


def save_settings(path: str | Path, detector: Detector) -> None:
    """Write `detector` as JSON. Per-pixel maps go in `maps_path(path)`."""
    path = Path(path)
    description, maps = encode(detector)
    if maps:
        with replacing(maps_path(path)) as file:
            np.savez_compressed(file, allow_pickle=False, **maps)
    document = {"format": FORMAT, "version": VERSION, "detector": description}
    with replacing(path) as file:
        file.write(json.dumps(document, indent=2).encode() + b"\n")


def load_settings(path: str | Path) -> Detector:
    """The detector that `save_settings` wrote. Entries that are left out take their defaults."""
    path = Path(path)
    with naming_file(path):
        try:
            document = json.loads(path.read_bytes())
        except ValueError as error:
            raise JaxbgError(f"not valid JSON: {error}") from None
        check_header(document, FORMAT, VERSION)
        maps: dict[str, np.ndarray] = {}
        if _MAP in json.dumps(document):
            with naming_file(maps_path(path)):
                maps = read_arrays(maps_path(path))
        return decode(document.get("detector"), maps)


def maps_path(path: str | Path) -> Path:
    """Where the per-pixel maps of the settings file at `path` are kept."""
    return Path(path).with_suffix(".npz")


@contextlib.contextmanager
def naming_file(path: Path) -> Iterator[None]:
    """Start the message of any problem with the file's name."""
    try:
        yield
    except OSError as error:
        raise JaxbgError(f"{path}: {error.strerror}") from None
    except JaxbgError as error:
        error.args = (f"{path}: {error}",)
        raise


def check_header(document: Any, expected_format: str, version: int) -> None:
    if not isinstance(document, dict) or document.get("format") != expected_format:
        raise JaxbgError(f"not a {expected_format} file: 'format' must be '{expected_format}'")
    if document.get("version") != version:
        raise JaxbgError(
            f"its 'version' is {document.get('version')!r}, and this jaxbg reads version {version}"
        )


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """Every array of an .npz, with its checksum verified and pickles refused."""
    with path.open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                return {name: np.asarray(archive[name]) for name in archive}
        except Exception as error:  # On bad bytes, zipfile and NumPy can raise anything.
            raise JaxbgError(f"damaged, or not written by jaxbg ({error})") from error


def encode(part: Part, prefix: str = "") -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """`part` as plain values for JSON, and its per-pixel maps by dotted path."""
    description: dict[str, Any] = {"class": _class_name(type(part))}
    maps: dict[str, np.ndarray] = {}
    for name, field in _fields(type(part)).items():
        value, spec = getattr(part, name), field.metadata.get("spec")
        if isinstance(value, Part):
            description[name], inner_maps = encode(value, f"{prefix}{name}.")
            maps |= inner_maps
        elif value is None or (spec and spec.is_static):
            description[name] = value
        elif spec is None:
            raise JaxbgError(f"{prefix}{name} cannot be saved: make it a `setting` or a `static`")
        elif np.ndim(value):
            description[name], maps[prefix + name] = _MAP, np.asarray(value)
        else:
            description[name] = float(str(np.float32(value)))  # the fewest digits that are exact
    return description, maps


def decode(description: Any, maps: Mapping[str, np.ndarray]) -> Detector:
    """The detector that `encode` described."""
    return _decode_part(description, maps, Detector, "")


def _decode_part(description: Any, maps: Mapping[str, np.ndarray], role: Any, prefix: str) -> Any:
    place = prefix.rstrip(".") or "detector"
    if not isinstance(description, dict) or not isinstance(description.get("class"), str):
        raise JaxbgError(f"{place} must be an object with a 'class'")
    kind = _find_class(description["class"], role, place)
    fields, roles = _fields(kind), typing.get_type_hints(kind)
    values = {name: value for name, value in description.items() if name != "class"}
    for name, value in values.items():
        if name not in fields:
            raise JaxbgError(f"unknown entry '{prefix}{name}': {suggest(name, fields)}")
        if "spec" not in fields[name].metadata:
            if not (value is None and isinstance(None, roles[name])):
                values[name] = _decode_part(value, maps, roles[name], f"{prefix}{name}.")
        elif value == _MAP:
            if prefix + name not in maps:
                raise JaxbgError(f"the map for {prefix}{name} is missing")
            values[name] = maps[prefix + name]
    try:
        return kind(**values)
    except (TypeError, ValueError) as error:
        names_a_field = str(error).partition(" ")[0] in fields
        raise JaxbgError(f"{prefix}{error}" if names_a_field else f"{place}: {error}") from None


def _find_class(name: str, role: Any, place: str) -> type[Part]:
    # A file must not choose what code is imported, so any other class has to be defined already.
    if name.startswith("jaxbg."):
        with contextlib.suppress(ImportError):
            importlib.import_module(name.rpartition(".")[0])
    known = {_class_name(kind): kind for kind in _descendants(Part) if issubclass(kind, role)}
    if name in known:
        return known[name]
    advice = suggest(name, known) if name.startswith("jaxbg.") else "import it before loading"
    raise JaxbgError(f"{place} cannot be of class '{name}': {advice}")


def _descendants(kind: type[Part]) -> Iterator[type[Part]]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


def _class_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def _fields(kind: Any) -> dict[str, dataclasses.Field]:
    return {field.name: field for field in dataclasses.fields(kind)}
