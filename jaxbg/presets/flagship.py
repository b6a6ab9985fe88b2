"""Mittal and Paragios's detector, and the two that grow from it."""

from jaxbg.admission import Selective
from jaxbg.cleanup import Smoothing
from jaxbg.detector import Detector
from jaxbg.features import ColourAndFlow
from jaxbg.models import KernelDensity
from jaxbg.thresholds import Sampled


def mittal() -> Detector:
    """Mittal and Paragios's hybrid kernel density over colour and optical flow."""
    return Detector(
        features=ColourAndFlow(noise=4.5),
        model=KernelDensity(samples=200, strides=(4, 4, 16, 16), flow=0.37),
        threshold=Sampled(false_alarm=0.1, offset=1.5),
        cleanup=Smoothing(bias=-0.2),
        admission=Selective(),
    )
