"""Detectors by name. Each is a few lines that put parts together."""

from collections.abc import Callable

from jaxbg._base.errors import JaxbgError, suggest
from jaxbg._driver.detector import Detector
from jaxbg.presets.comparators import abramson, elgammal, kth_nearest, stauffer_grimson, subspace
from jaxbg.presets.flagship import accurate, default, fast, moving
from jaxbg.presets.mittal_paragios import mittal, mittal_2004
from jaxbg.presets.pless import (
    constant_flow,
    constant_intensity,
    gaussian,
    intensity_variance,
    known_intensity,
    linear_prediction,
    multiple_flows,
    multiple_gaussians,
)

PRESETS: dict[str, Callable[[], Detector]] = {
    preset.__name__: preset
    for preset in (
        default,
        accurate,
        fast,
        moving,
        mittal,
        mittal_2004,
        known_intensity,
        constant_intensity,
        intensity_variance,
        gaussian,
        multiple_gaussians,
        constant_flow,
        multiple_flows,
        linear_prediction,
        stauffer_grimson,
        elgammal,
        subspace,
        kth_nearest,
        abramson,
    )
}


def named(name: str) -> Detector:
    """Look up a preset.

    Args:
        name: one of those that `jaxbg models` lists.

    Returns:
        Its detector.
    """
    if name not in PRESETS:
        raise JaxbgError(f"unknown model '{name}': {suggest(name, PRESETS)}")
    return PRESETS[name]()
