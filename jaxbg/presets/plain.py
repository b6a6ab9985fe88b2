"""What the simple presets share."""

from jaxbg.admission import Admission
from jaxbg.coarse import CoarseSelective, CoarseSmoothing
from jaxbg.detector import Detector
from jaxbg.features import Features
from jaxbg.models import Model
from jaxbg.thresholds import Fixed


def plain(
    features: Features, model: Model, level: float, relative: bool = True, selective: bool = True
) -> Detector:
    """One threshold for all pixels, and the coarse clean-up and admission."""
    admission = CoarseSelective() if selective else Admission()
    # A margin that is not relative is in nats.
    cleanup = CoarseSmoothing() if relative else CoarseSmoothing(softness=2)
    return Detector(features, model, Fixed(relative, level), cleanup, admission)
