"""What did not stop a call, but may not be what was meant."""

import warnings
from collections.abc import Iterable


class AudioWarning(UserWarning):
    """Something that the command would warn of, such as clipping or damage in a file."""


def warn(messages: Iterable[str], depth: int = 1) -> None:
    """Warn at the user's line, from `depth` calls inside the package."""
    for message in messages:
        warnings.warn(message, AudioWarning, stacklevel=depth + 2)
