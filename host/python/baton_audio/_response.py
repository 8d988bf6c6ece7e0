"""What a rack does to each frequency."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ._arrays import Samples


@dataclass(frozen=True, eq=False)
class Response:
    """A measured response, with a row for each output channel and the rack's latency taken out."""

    freqs: NDArray[np.float64]
    """The frequencies in Hz, by equal ratios from 10 Hz up."""
    gains: NDArray[np.complex128]
    """The complex gain at each."""
    impulse: Samples
    """The response to a unit impulse, from the moment of that impulse."""
    _picture: str = field(repr=False)

    @property
    def magnitude_db(self) -> NDArray[np.float64]:
        """The gains in decibels, down to −300."""
        return np.asarray(20 * np.log10(np.maximum(np.abs(self.gains), 1e-15)))

    @property
    def phase_degrees(self) -> NDArray[np.float64]:
        """The gains' angles, from −180 to 180."""
        return np.asarray(np.degrees(np.angle(self.gains)))

    def _repr_svg_(self) -> str:
        return self._picture
