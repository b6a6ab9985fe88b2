"""The update rule: which pixels of a frame the model and the threshold may learn."""

from jaxbg.admission.base import Admission as Admission
from jaxbg.admission.selective import CoarseSelective as CoarseSelective
from jaxbg.admission.selective import Protective as Protective
from jaxbg.admission.selective import Selective as Selective
