"""The paper's ten real data sets, from a folder or from OpenML."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets

from dragsim.data.files.header import read_sheet
from dragsim.data.files.options import FileOptions
from dragsim.data.values.columns import ColumnReader, Reading
from dragsim.estimators.models.inputs import task_name
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.files import PathLike
from dragsim.study.datasets import Dataset, PaperDataset

_ENDINGS = (".csv", ".csv.gz", ".tsv", ".tsv.gz", ".xlsx", ".parquet")
_BOOK = "Chapelle, Schölkopf and Zien, Semi-Supervised Learning (2006), as benchmark set"


@dataclass(frozen=True)
class Source:
    """Where a set comes from, and what it must look like."""

    shape: tuple[int, int]
    class_counts: tuple[int, ...] | None  # ascending, and before incomplete rows are dropped
    openml: int | None
    origin: str = ""
    binarise: Callable[[Any], Any] | None = None
    incomplete: int = 0


SOURCES = {
    "boston": Source((506, 13), None, 531),
    "breast_cancer": Source((699, 9), (241, 458), 15, incomplete=16),
    "diabetes": Source((768, 8), (268, 500), 37),
    "ionosphere": Source((351, 34), (126, 225), 59),
    "spambase": Source((4601, 57), (1813, 2788), 44),
    "abalone": Source((4177, 8), (2081, 2096), 183, binarise=lambda rings: rings >= 10),
    "cmc": Source((1473, 9), (629, 844), 23, binarise=lambda method: method == 1),
    "g241c": Source((1500, 241), (750, 750), None, f"{_BOOK} 5"),
    "g241n": Source((1500, 241), (748, 752), None, f"{_BOOK} 7"),
    "digit1": Source((1500, 241), (734, 766), None, f"{_BOOK} 1"),
}


def find(name: str, folder: PathLike) -> Path | None:
    """Return a set's file in a folder, if it is there."""
    return next((path for end in _ENDINGS if (path := Path(folder, name + end)).exists()), None)


def files_in(folder: PathLike | None) -> tuple[Path, ...]:
    """Return the files of all sets that are in a folder."""
    return tuple(path for name in SOURCES if folder and (path := find(name, folder)))


def _unavailable(name: str, reason: str) -> InputValueError:
    source = SOURCES[name]
    origin = source.origin or f"OpenML, as data set {source.openml}"
    return InputValueError(
        "datasets",
        f"dataset {name} cannot be had: {reason}. Get it from {origin}. Save it as {name}.csv, "
        f"with a header and {source.shape[0]:,} rows of {source.shape[1]} features and then the "
        "raw target, in a column called target. Name its folder with `data_dir`.",
    )


def check_available(name: str, folder: PathLike | None) -> None:
    """Refuse a set that is sure to be missing, before any other is downloaded."""
    if folder is not None and find(name, folder) is None:
        raise _unavailable(name, f"it is not in {folder}")
    if folder is None and SOURCES[name].openml is None:
        raise _unavailable(name, "it is not on OpenML")


def load(name: str, folder: PathLike | None) -> Dataset:
    """Read a set from the folder if there is one, and otherwise from OpenML."""
    check_available(name, folder)
    if folder is not None and (path := find(name, folder)):
        sheet = read_sheet(path, ["target"], FileOptions())
        if len(sheet.find("target")) != 1:
            raise _unavailable(name, f"{path} has no column called target")
        target = sheet.find("target")[0].name
        reader = ColumnReader(sheet, dict.fromkeys(sheet.columns, Reading()), FileOptions())
        frame = pd.DataFrame({column.name: reader.read(column)[0] for column in sheet.columns})
        for note in sheet.notes:
            logging.getLogger("dragsim").info("%s", note)
        return _prepared(name, str(path), frame.drop(columns=target), frame[target])
    try:
        # scikit-learn's other parser fails with some versions of pandas.
        reply = datasets.fetch_openml(
            data_id=SOURCES[name].openml, as_frame=True, n_retries=1, parser="liac-arff"
        )
    except Exception as error:  # a cut or odd reply can fail in HTTP, gzip, JSON or ARFF
        reason = f"OpenML did not deliver it ({type(error).__name__}: {error})"
        raise _unavailable(name, reason) from error
    if reply.target is None or reply.target.ndim != 1:
        raise _unavailable(name, "OpenML's reply does not name one target")
    return _prepared(name, "OpenML's reply", reply.data, reply.target)


def _numbers_if_possible(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """OpenML marks numeric codes as categories."""
    try:
        return pd.to_numeric(column.astype(object)).astype(np.float64)
    except ValueError:
        return column.astype(object)


def _prepared(name: str, origin: str, features: pd.DataFrame, target: "pd.Series[Any]") -> Dataset:
    source = SOURCES[name]

    def expect(what: str, found: object, wanted: object) -> None:
        if found != wanted:
            raise InputValueError(
                "datasets",
                f"dataset {name} in {origin} is truncated or is another set: its {what} should be "
                f"{wanted}, not {found}",
            )

    expect("rows and features", features.shape, source.shape)
    features = features.apply(_numbers_if_possible)
    target = _numbers_if_possible(target)
    complete = features.notna().all(axis=1) & target.notna()
    expect("number of incomplete rows", int((~complete).sum()), source.incomplete)
    if source.binarise or not source.class_counts:
        expect("target", "numbers" if target.dtype.kind == "f" else "text", "numbers")
    y = np.asarray(source.binarise(target) if source.binarise else target)
    if source.class_counts:
        _, y, counts = np.unique(y, return_inverse=True, return_counts=True)
        expect("class counts", tuple(sorted(counts.tolist())), source.class_counts)
    X = pd.get_dummies(features[complete], dtype=float)
    return PaperDataset(
        name, task_name(classes=bool(source.class_counts)), X, y[complete.to_numpy()]
    )
