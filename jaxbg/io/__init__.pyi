from .read import Frame as Frame
from .read import Recording as Recording
from .read import read_frames as read_frames
from .write import MaskWriter as MaskWriter
from .write import VideoWriter as VideoWriter
from .write import overlay as overlay
