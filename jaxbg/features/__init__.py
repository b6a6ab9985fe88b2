"""What is measured at each pixel."""

from jaxbg.features.appearance import Appearance as Appearance
from jaxbg.features.appearance import WithMotion as WithMotion
from jaxbg.features.base import Features as Features
from jaxbg.features.colour_and_flow import ColourAndFlow as ColourAndFlow
from jaxbg.features.flow import BayesianFlow as BayesianFlow
from jaxbg.features.local import Colour as Colour
from jaxbg.features.local import Derivatives as Derivatives
from jaxbg.features.local import RecentLevels as RecentLevels
from jaxbg.features.local import TwoPictures as TwoPictures
