"""Mittal and Paragios's detector, and the two that grow from it."""

from jaxbg._driver.detector import Detector
from jaxbg.admission import CoarseSelective, Protective
from jaxbg.cleanup import Smoothing, TwoScale
from jaxbg.features import Appearance, ColourAndFlow, WithMotion
from jaxbg.models import KernelDensity, MotionAware, Tolerant
from jaxbg.thresholds import Habitual, Sampled


def default() -> Detector:
    """The most accurate: appearance that tolerates light and sway, and motion against the flow."""
    return Detector(
        features=WithMotion(Appearance()),
        model=MotionAware(Tolerant(samples=24, strides=(3, 12, 48))),
        threshold=Habitual(),
        cleanup=_two_scale(),
        admission=_protective().replace(cells=120),
        resolution=360,
    )


def fast() -> Detector:
    """For HD video and many cameras: `default` on fewer pixels and samples, without motion."""
    return Detector(
        features=Appearance(),
        model=Tolerant(samples=9, strides=(5, 20, 80)),
        threshold=Habitual(),
        cleanup=_two_scale(),
        admission=_protective(),
        resolution=240,
    )


def _two_scale() -> TwoScale:
    return TwoScale(softness=0.6, bias=-1.05, wide=1.7, rough=10, flicker=2.4, fill=0.41, cells=80)


def _protective() -> Protective:
    return Protective(
        sure=-0.07,
        patience=3000,
        haste=10,
        outline=0.05,
        leeway=0.04,
        loyalty=1.3,
        flicker=10,
        doubt=1,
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
