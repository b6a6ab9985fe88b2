"""Background subtraction for scenes that never hold still."""

# Names load on first use, so that `jaxbg --help` does not pay for importing JAX.
lazy from jaxbg import (
    admission,
    cleanup,
    cli,
    evaluation,
    features,
    io,
    losses,
    maps,
    models,
    presets,
    thresholds,
    tuning,
)
lazy from jaxbg._base.errors import JaxbgError
lazy from jaxbg._base.parts import Part, replace, setting, static, weights
lazy from jaxbg._base.per_pixel import at_pixel, over_pixels
lazy from jaxbg._base.xla import COMPILER_OPTIONS
lazy from jaxbg._driver.detector import Detection, Detector, State
lazy from jaxbg._driver.fitting import fit
lazy from jaxbg._driver.stepping import init, scan, step
lazy from jaxbg._driver.streaming import stream
lazy from jaxbg._saving.settings import load_settings, save_settings
lazy from jaxbg._saving.states import load, save
lazy from jaxbg._subtractor import BackgroundSubtractor
lazy from jaxbg.features.flow import optical_flow
lazy from jaxbg.features.registration import camera_motion
lazy from jaxbg.io.reading.recording import read_frames
lazy from jaxbg.maps import background
lazy from jaxbg.tuning import tune

__all__ = [
    "COMPILER_OPTIONS",
    "BackgroundSubtractor",
    "Detection",
    "Detector",
    "JaxbgError",
    "Part",
    "State",
    "admission",
    "at_pixel",
    "background",
    "camera_motion",
    "cleanup",
    "cli",
    "evaluation",
    "features",
    "fit",
    "init",
    "io",
    "load",
    "load_settings",
    "losses",
    "maps",
    "models",
    "optical_flow",
    "over_pixels",
    "presets",
    "read_frames",
    "replace",
    "save",
    "save_settings",
    "scan",
    "setting",
    "static",
    "step",
    "stream",
    "thresholds",
    "tune",
    "tuning",
    "weights",
]
