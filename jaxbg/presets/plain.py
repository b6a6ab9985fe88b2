"""What the simple presets share."""

from jaxbg._driver.detector import Detector
from jaxbg.admission import CoarseSelective
from jaxbg.cleanup import CoarseSmoothing
from jaxbg.features import Features
from jaxbg.models import Model
from jaxbg.thresholds import Fixed


def plain(
    features: Features, model: Model, level: float, relative: bool = True, bias: float = 0.15
) -> Detector:
    """One threshold for all pixels, and the coarse clean-up and admission."""
    # A margin that is not relative is in nats.
    cleanup = CoarseSmoothing(softness=0.3 if relative else 2, bias=bias)
    admission = CoarseSelective(flicker=10, doubt=1)
    return Detector(features, model, Fixed(relative, level), cleanup, admission)
