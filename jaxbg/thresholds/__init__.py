"""From a score to a margin: the level above which each pixel raises an alarm."""

from jaxbg.thresholds.base import Fixed as Fixed
from jaxbg.thresholds.base import ScoredFrame as ScoredFrame
from jaxbg.thresholds.base import Threshold as Threshold
from jaxbg.thresholds.habitual import Habitual as Habitual
from jaxbg.thresholds.quantile import RunningQuantile as RunningQuantile
from jaxbg.thresholds.sampled import Sampled as Sampled
