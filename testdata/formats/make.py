"""Writes the files of this folder with NumPy, SciPy and pandas: python make.py

Those in same/ hold one data set: 12 matrices 4×4, labelled 769 and 770 in turn, in three groups.
"""

import warnings
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.io import savemat

Array: TypeAlias = NDArray[Any]
HERE = Path(__file__).parent
CHANNELS = ["C3", "Cz", "C4", "Pz"]

random = np.random.default_rng(0)
trials = random.standard_normal((12, 4, 24))
trials[1::2, 0] *= 2
centred = trials - trials.mean(2, keepdims=True)
X = centred @ centred.transpose(0, 2, 1) / 24
y = np.tile([769, 770], 6)
groups = np.repeat(["s1", "s2", "s3"], 4)


def folder(name: str) -> Path:
    (HERE / name).mkdir(exist_ok=True)
    return HERE / name


def table(rows: Array, prefix: str = "x") -> pd.DataFrame:
    return pd.DataFrame(rows).add_prefix(prefix).assign(label=y, group=groups)


def write_numpy(same: Path) -> None:
    np.savez(same / "plain.npz", X=X, y=y, groups=groups, channels=CHANNELS)
    np.savez_compressed(same / "compressed.npz", x=X, Y=y.astype("S5"), GROUPS=groups.astype("S2"))
    np.savez(same / "unnamed.npz", X, y.astype("<U5"))
    np.savez(same / "objects.npz", X=X, y=pd.Series(y.astype(str)).to_numpy(object), groups=pd.Series(groups).to_numpy(object))
    np.savez(same / "keys.npz", covs=X, other=2 * X, target=y.astype(float), subject=groups, session=np.arange(12) // 2)
    np.savez(same / "trials.npz", X=trials, y=y)
    np.savez(same / "upper.npz", X=X[:, *np.triu_indices(4)], y=y)
    np.save(same / "plain.npy", X)
    np.save(same / "fortran.npy", np.asfortranarray(X))
    np.save(same / "big_endian.npy", X.astype(">f8"))
    np.save(same / "flat.npy", X.reshape(12, 16))
    np.save(same / "trials.npy", trials)
    with open(same / "version3.npy", "wb") as file:
        np.lib.format.write_array(file, X, version=(3, 0))
    np.save(same / "labels.npy", y.astype(">i2"))
    np.savetxt(same / "labels.txt", y)
    np.savetxt(same / "labels_row.txt", y[None], fmt="%d", delimiter=",")
    pd.DataFrame({"label": y, "group": groups}).to_csv(same / "labels.csv", index=False)


def write_scalars(same: Path) -> None:
    def objects(items: Iterable[Any]) -> Array:
        return np.array(list(items), object)

    np.savez(same / "scalars.npz", X=X, y=objects(y), groups=objects(groups), right=objects(y == 770))
    with warnings.catch_warnings(action="ignore"):
        np.savez(same / "strings.npz", X=X, y=y.astype(np.dtypes.StringDType()))


def write_matlab(same: Path) -> None:
    last, column = X.transpose(1, 2, 0), y[:, None].astype(float)
    savemat(same / "v5.mat", {"X": last, "y": column, "groups": groups})
    savemat(same / "v7.mat", {"covs": last, "labels": y.astype(str).astype(object)}, do_compression=True)
    savemat(same / "struct.mat", {"study": {"covs": last, "events": {"kind": column}, "rate": 250.0}}, do_compression=True)
    cells = np.empty((1, 12), object)
    cells[0] = [np.tile(trial, 1 + i % 3) for i, trial in enumerate(trials)]  # of three lengths, with the same covariances
    names = np.array(CHANNELS, object)[:, None]
    fieldtrip = {"trial": cells, "label": names, "trialinfo": column, "fsample": 250.0, "cfg": {"trials": np.arange(12.0)}}
    savemat(same / "fieldtrip.mat", {"data": fieldtrip}, do_compression=True)
    savemat(same / "eeglab.mat", {"EEG": {"data": trials.transpose(1, 2, 0)}, "y": y})


def write_text(same: Path) -> None:
    flat, (rows, columns) = table(X.reshape(12, 16)), np.tril_indices(4)
    flat.to_csv(same / "rows.csv", index=False)
    flat.assign(id=np.arange(100, 112)).to_csv(same / "indexed.tsv", sep="\t")
    flat.rename(columns={"label": "Event", "group": "Who"}).to_csv(same / "german.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    table(X[:, rows, columns]).to_csv(same / "lower.csv", index=False)
    table(X[:, rows, columns] / np.sqrt(1 + (rows == columns))).to_csv(same / "nilearn.csv", index=False)
    names = [f"matrices/{i}.{['tsv', 'npy', 'txt'][i % 3]}" for i in range(12)]
    (same / "matrices").mkdir(exist_ok=True)
    for i, (name, matrix) in enumerate(zip(names, X)):
        if name.endswith("tsv"):
            order = CHANNELS[::-1] if i == 3 else CHANNELS
            pd.DataFrame(matrix, CHANNELS, CHANNELS).loc[order, order].to_csv(same / name, sep="\t")
        elif name.endswith("npy"):
            np.save(same / name, matrix)
        else:
            np.savetxt(same / name, matrix)
    pd.DataFrame({"file": names, "label": y, "group": groups}).to_csv(same / "files.csv", index=False)


def write_odd(odd: Path) -> None:
    np.save(odd / "float16.npy", X.astype(np.float16))
    np.save(odd / "bare.npy", X[0])
    np.save(odd / "complex.npy", np.array([[[2, 1 + 0.5j], [1 - 0.5j, 3]]]))
    np.save(odd / "pickled.npy", np.array([{"X": X[0]}], object))
    np.save(odd / "ambiguous.npy", np.fromfunction(lambda i, j, k: 1 / (1 + i + j + k), (4, 4, 4)))
    with zipfile.ZipFile(odd / "labels.xlsx", "w") as workbook:
        workbook.writestr("xl/workbook.xml", "<workbook/>")
    savemat(odd / "one.mat", {"X": X[0]})
    savemat(odd / "cube.mat", {"X": X[:4].transpose(1, 2, 0)})
    savemat(odd / "complex.mat", {"X": np.load(odd / "complex.npy")[0]})
    (odd / "v73.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM".ljust(388, b"\x00") + b"\x89HDF\r\n\x1a\n")
    nested: dict[str, Any] = {"X": X[0]}
    for _ in range(40):
        nested = {"inner": nested}
    savemat(odd / "deep.mat", nested, do_compression=True)
    np.savez_compressed(odd / "inflates.npz", X=np.zeros((2000, 32, 32)))
    savemat(odd / "inflates.mat", {"X": np.zeros((32, 32, 2000))}, do_compression=True)


if __name__ == "__main__":
    write_numpy(folder("same"))
    write_scalars(folder("same"))
    write_matlab(folder("same"))
    write_text(folder("same"))
    write_odd(folder("odd"))
