"""Detectors by name. Each is a few lines that put parts together."""

from collections.abc import Callable

from jaxbg.detector import Detector
from jaxbg.errors import JaxbgError, suggest
from jaxbg.presets.flagship import mittal

PRESETS: dict[str, Callable[[], Detector]] = {
    preset.__name__: preset
    for preset in (
        mittal,
    )
}  # fmt: skip


def named(name: str) -> Detector:
    if name not in PRESETS:
        raise JaxbgError(f"unknown model '{name}': {suggest(name, PRESETS)}")
    return PRESETS[name]()
