"""The detectors for everyday use, which grow from Mittal and Paragios's."""

from jaxbg._driver.detector import Detector
from jaxbg.admission import Protective
from jaxbg.cleanup import Learned, TwoScale
from jaxbg.features import Appearance, WithMotion
from jaxbg.models import MotionAware, Tolerant
from jaxbg.thresholds import Habitual


def default() -> Detector:
    """For most video: appearance that tolerates light and sway, and motion against the flow."""
    return Detector(
        features=WithMotion(Appearance()),
        model=MotionAware(Tolerant(samples=24, strides=(3, 12, 48))),
        threshold=Habitual(),
        cleanup=_two_scale(),
        admission=_protective().replace(cells=120),
        resolution=360,
    )


def accurate() -> Detector:
    """The most accurate: `default`, with a small trained network as its clean-up."""
    detector = default()
    # The same rule, for margins on the scale of the network's.
    admission = detector.admission.replace(sure=-0.12, bold=0.4)
    return detector.replace(cleanup=Learned(detector.cleanup), admission=admission)


def moving() -> Detector:
    """For a camera that pans, tilts, zooms or sways: `default`, on a background that follows it."""
    return default().replace(moving=True)


def fast() -> Detector:
    """For HD video and many cameras: `default` on fewer pixels and samples, without motion."""
    return Detector(
        features=Appearance(),
        model=Tolerant(
            samples=9,
            strides=(3, 16, 100),
            floor=0.062,
            level=1,
            tint=0.15,
            darker=8,
            adaptation=0.8,
            edge_noise=3.0,
            level_noise=1.8,
            colour_noise=0.75,
            noise=1.2,
        ),
        threshold=Habitual(base=2.45, gain=0.63),
        cleanup=_two_scale().replace(
            softness=0.7,
            bias=-1,
            flicker=3.4,
            clutter=24,
            spread=1.6,
            fine_softness=14,
            fine_bias=-0.152,
            fine_clutter=10,
            fine_spread=2.9,
            coherence=0.1,
        ),
        admission=_protective().replace(outline=0.1),
        resolution=240,
    )


def _two_scale() -> TwoScale:
    return TwoScale(
        softness=0.6, bias=-0.93, wide=1.7, rough=10, flicker=2.4, fill=0.41, rate=0.015, cells=80
    )


def _protective() -> Protective:
    return Protective(
        sure=-0.07,
        patience=3000,
        haste=9,
        outline=0.15,
        leeway=0.04,
        loyalty=2.5,
        flicker=6,
        doubt=1,
    )
