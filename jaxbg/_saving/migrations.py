"""Carrying files of earlier formats forward, one format at a time.

A change to a part's name, to a default or to a state needs a new `VERSION` and a step here, once
the present version has been released.
"""

import dataclasses
import functools
import json
from collections.abc import Callable
from importlib import resources
from typing import Any, NamedTuple

import numpy as np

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
    return contents._replace(detector=_spelt_out(contents.detector))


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
