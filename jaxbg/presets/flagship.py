"""Mittal and Paragios's detector, and the two that grow from it."""

from jaxbg._driver.detector import Detector
from jaxbg.admission import CoarseSelective
from jaxbg.cleanup import Grouping, Smoothing
from jaxbg.features import Appearance, ColourAndFlow, WithMotion
from jaxbg.models import KernelDensity, MotionAware, Tolerant
from jaxbg.thresholds import Habitual, Sampled


def default() -> Detector:
    """The most accurate: appearance that tolerates light and sway, and motion against the flow."""
    return Detector(
        features=WithMotion(Appearance()),
        model=MotionAware(Tolerant(samples=24, strides=(3, 12, 48))),
        threshold=Habitual(),
        cleanup=Grouping(),
        admission=CoarseSelective(
            sure=-0.3, patience=3000, outline=0.02, flicker=25, doubt=1, guard=2
        ),
        resolution=240,
    )


def fast() -> Detector:
    """For HD video and many cameras: `default` at half the resolution, without motion."""
    return Detector(
        features=Appearance(),
        model=Tolerant(samples=16, strides=(4, 40)),
        threshold=Habitual(),
        cleanup=Grouping(bias=-0.5, rough=5, flicker=2.8),
        admission=CoarseSelective(
            sure=-0.3, patience=3000, outline=0.06, flicker=25, doubt=1, guard=2
        ),
        resolution=120,
    )


def mittal() -> Detector:
    """Mittal and Paragios's hybrid kernel density over colour and optical flow."""
    return Detector(
        features=ColourAndFlow(noise=4.5),
        model=KernelDensity(samples=200, strides=(4, 4, 16, 16), flow=0.37),
        threshold=Sampled(false_alarm=0.1, offset=2, outlier=2),
        cleanup=Smoothing(bias=-0.2),
        admission=CoarseSelective(sure=-0.5, flicker=10, doubt=1),
    )
