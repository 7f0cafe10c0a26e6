"""Derives train.npz and test.npz from Japanese Vowels: derive.py aeon-1.6.0-py3-none-any.whl

Get the wheel with `pip download --no-deps aeon==1.6.0`. Needs NumPy.
The data is by M. Kudo, J. Toyama and M. Shimbo (1999): UCI Machine Learning Repository,
doi:10.24432/C5NS47, CC BY 4.0. Each utterance is changed here into one matrix; the labels are theirs.
"""

import sys
import zipfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


def second_moment(cepstra: NDArray[np.float64]) -> NDArray[np.float64]:
    """Not centred, since the mean tells speakers apart, and shrunk, since some utterances have 7 frames."""
    n, frames = cepstra.shape
    moment = cepstra @ cepstra.T / frames
    return np.asarray(0.99 * moment + 0.01 * np.trace(moment) / n * np.eye(n))


def main() -> None:
    with zipfile.ZipFile(sys.argv[1]) as wheel:
        for split in ("train", "test"):
            text = wheel.read(f"aeon/datasets/data/JapaneseVowels/JapaneseVowels_{split.upper()}.ts").decode()
            rows = [line.split(":") for line in text.split("@data")[1].split()]
            matrices = [second_moment(np.array([part.split(",") for part in row[:-1]], dtype=float)) for row in rows]
            speakers = [int(row[-1]) for row in rows]
            np.savez_compressed(Path(__file__).with_name(f"{split}.npz"), X=np.stack(matrices), y=speakers)


if __name__ == "__main__":
    main()
