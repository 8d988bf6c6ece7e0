"""Feeds augmented clips from worker processes: `python training_data.py FOLDER WORKERS`.

`Clips` is a map-style data set, as `torch.utils.data.DataLoader(Clips(files), num_workers=8)`
takes. Here a pool of processes stands in for that loader. The batches are the same for any number
of workers, since each clip's seed is its epoch and its index.
"""

import hashlib
import multiprocessing
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import baton_audio as baton
from baton_audio import Uniform

RATE, FRAMES, BATCH = 16_000, 32_000, 4
ROOM = baton.Rack(
    [
        baton.Highpass(Uniform(50, 400, log=True), p=0.5),
        baton.Reverb(decay=Uniform(0.2, 1.5), mix=Uniform(5, 40), p=0.7),
        baton.Gain(Uniform(-12, 0)),
    ]
)


class Clips:
    """Two seconds of each file, in another room, at another pace and in other noise each epoch."""

    def __init__(self, files: list[Path], epoch: int = 0) -> None:
        self.files, self.epoch = files, epoch

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> NDArray[np.float32]:
        seed = self.epoch, index
        audio, _ = baton.read(self.files[index], rate=RATE, channels=1, duration=2.5)
        audio = ROOM(audio[0], RATE, speed=baton.OneOf([0.9, 1, 1.1]), seed=seed)[:FRAMES]
        audio = baton.add_noise(audio, snr=Uniform(5, 30), seed=seed)
        return np.pad(audio, (0, FRAMES - len(audio)))


def main(folder: str, workers: str) -> None:
    """Print each batch's shape and a digest of its samples, for two epochs."""
    with multiprocessing.Pool(int(workers)) as pool:
        for epoch in range(2):
            clips = Clips(sorted(Path(folder).glob("*.wav")), epoch)
            for start in range(0, len(clips), BATCH):
                batch = np.stack(pool.map(clips.__getitem__, range(len(clips))[start:][:BATCH]))
                print(epoch, batch.shape, hashlib.sha256(batch.tobytes()).hexdigest()[:16])


if __name__ == "__main__":
    main(*sys.argv[1:])
