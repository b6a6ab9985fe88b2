"""Mittal and Paragios's detector, and the two that grow from it."""

from jaxbg.admission import Selective
from jaxbg.cleanup import Smoothing
from jaxbg.detector import Detector
from jaxbg.features import ColourAndFlow
from jaxbg.models import KernelDensity
from jaxbg.thresholds import Sampled


def mittal() -> Detector:
    """Mittal and Paragios's hybrid kernel density over colour and optical flow."""
    return Detector(ColourAndFlow(noise=4), KernelDensity(), Sampled(), Smoothing(), Selective())
