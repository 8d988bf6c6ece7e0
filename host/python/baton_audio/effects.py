"""A class for each effect. `baton_audio` has them all too."""

from ._catalog import stage_classes

_classes = {stage.__name__: stage for stage in stage_classes()}
globals().update(_classes)
__all__ = list(_classes)
