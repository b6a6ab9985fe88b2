"""The local models of Pless et al., in the order of their §2."""

from typing import Any

import numpy as np

from jaxbg import frames
from jaxbg.admission import Admission
from jaxbg.detector import Detector
from jaxbg.features import Colour, Derivatives, RecentLevels
from jaxbg.models import ConstantFlow, Gaussian, KnownIntensity, LinearPrediction, Mixture
from jaxbg.thresholds import Fixed


def known_intensity(background: Any = None, space: str = "rgb") -> Detector:
    """The distance from a given colour or picture, or else from the first frame.

    `background` is a frame, or one level or (R, G, B) from 0 to 255. `space` is "rgb" or "hsv".
    """
    model = KnownIntensity(space=space)
    if background is not None:
        is_picture = np.ndim(background) >= 2
        levels = frames.to_levels(frames.checked(background)) if is_picture else background
        red, green, blue = np.broadcast_to(levels, (3, *np.shape(levels)[1:]))
        model = model.replace(red=red, green=green, blue=blue)
    return Detector(Colour(), model, Fixed(level=20, relative=True), admission=Admission())


def constant_intensity() -> Detector:
    """The distance from each pixel's mean colour."""
    return Detector(Colour(), Gaussian(covariance="none"), Fixed(level=2000, relative=True))


def intensity_variance() -> Detector:
    """The distance from each pixel's mean colour, in units of its own variance."""
    model = Gaussian(covariance="spherical", noise=5)
    return Detector(Colour(), model, Fixed(level=16, relative=True))


def gaussian() -> Detector:
    """One Gaussian over brightness and its derivatives in space and time."""
    return Detector(Derivatives(), Gaussian(), Fixed(level=20, relative=True))


def multiple_gaussians() -> Detector:
    """Three Gaussians over brightness and its derivatives, fitted by streaming EM."""
    return Detector(Derivatives(), Mixture(Gaussian()), Fixed(level=16, relative=True))


def constant_flow() -> Detector:
    """One optical flow at each pixel: finds what moves otherwise than usual there."""
    threshold = Fixed(level=16, relative=True)
    return Detector(Derivatives(blur=2), ConstantFlow(), threshold, admission=Admission())


def multiple_flows() -> Detector:
    """Several optical flows at each pixel, for places where regular motions cross."""
    threshold = Fixed(level=16, relative=True)
    return Detector(Derivatives(blur=2), Mixture(ConstantFlow()), threshold, admission=Admission())


def linear_prediction() -> Detector:
    """The error in predicting brightness from its last few values: for periodic change."""
    return Detector(RecentLevels(), LinearPrediction(), Fixed(level=400, relative=True))
