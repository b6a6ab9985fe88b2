"""What is learnt at each pixel."""

from jaxbg.models.base import ImageModel as ImageModel
from jaxbg.models.base import Model as Model
from jaxbg.models.kernel import KernelDensity as KernelDensity
