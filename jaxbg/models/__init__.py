"""What is learnt at each pixel."""

from jaxbg.models.bandwidths import VariableBandwidth as VariableBandwidth
from jaxbg.models.base import ImageModel as ImageModel
from jaxbg.models.base import Model as Model
from jaxbg.models.elgammal import Elgammal as Elgammal
from jaxbg.models.gaussian import Gaussian as Gaussian
from jaxbg.models.kernel import KernelDensity as KernelDensity
from jaxbg.models.known import KnownIntensity as KnownIntensity
from jaxbg.models.least_squares import ConstantFlow as ConstantFlow
from jaxbg.models.least_squares import LinearPrediction as LinearPrediction
from jaxbg.models.mixture import Mixture as Mixture
from jaxbg.models.motion_aware import MotionAware as MotionAware
from jaxbg.models.stauffer_grimson import StaufferGrimson as StaufferGrimson
from jaxbg.models.subspace import Subspace as Subspace
from jaxbg.models.tolerant import Tolerant as Tolerant
