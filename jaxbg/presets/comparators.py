"""The methods that Mittal and Paragios compare theirs with."""

from jaxbg.detector import Detector
from jaxbg.features import Colour
from jaxbg.models import StaufferGrimson
from jaxbg.thresholds import Fixed


def stauffer_grimson() -> Detector:
    """Stauffer and Grimson's online mixture of Gaussians over colour."""
    return Detector(Colour(), StaufferGrimson(), Fixed(level=6.25, relative=True))
