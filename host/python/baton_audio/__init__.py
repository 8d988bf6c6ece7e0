"""Fast audio effects: baton's racks, on arrays and files.

>>> import numpy, baton_audio as baton
>>> rack = baton.Rack("highpass 80Hz; reverb decay=2s")
>>> rack(numpy.zeros((2, 48_000)), 48_000, tail="none").shape
(2, 48000)
"""

from . import _plugins, effects  # noqa: F401
from ._chance import OneOf, Uniform
from ._files import read, write
from ._native import RackError, __version__
from ._noise import add_noise
from ._rack import Rack
from ._response import Response
from ._stage import Stage
from ._stream import Stream
from ._warning import AudioWarning
from .effects import *  # noqa: F403

__all__ = [
    "AudioWarning",
    "OneOf",
    "Rack",
    "RackError",
    "Response",
    "Stage",
    "Stream",
    "Uniform",
    "__version__",
    "add_noise",
    "read",
    "write",
]
__all__ += effects.__all__

# A pickle names a class by its module, and only this one is promised.
for _class in (AudioWarning, OneOf, Rack, Response, Stage, Stream, Uniform):
    _class.__module__ = __name__
