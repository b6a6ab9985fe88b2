"""What is measured at each pixel."""

from jaxbg.features.base import Features as Features
from jaxbg.features.flow import BayesianFlow as BayesianFlow
from jaxbg.features.uncertain import ColourAndFlow as ColourAndFlow
