"""The public KneeMRI set as downloaded: `metadata.csv`, and pickled volumes in folders below it."""

import csv
import pickle
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track

from condyle_models.acl.finder import Finder
from condyle_models.acl.grader import GRADES
from condyle_models.acl.slab import View
from condyle_models.acl.training.exams import Cohort, Exam, find_slab
from condyle_models.acl.volume import Volume
from condyle_models.errors import CondyleError, UnreadableImageError
from condyle_models.runtime.card import DataSource

METADATA_FILE = "metadata.csv"

_SOURCE = DataSource(
    name="KneeMRI",
    licence="CC BY-NC-ND 4.0",
    credit="Štajduhar et al., doi:10.1016/j.cmpb.2016.12.006",
)
# The files hold no geometry. These are nominal: a field of 180 mm, and 3 mm slices with a gap.
_FIELD_MM = 180.0
_STEP_MM = 3.6
_GRADES = {str(code): grade for code, grade in enumerate(GRADES)}
_ARRAY_PARTS = {
    ("numpy", "ndarray"),
    ("numpy", "dtype"),
    ("numpy._core.multiarray", "_reconstruct"),
    ("numpy._core.numeric", "_frombuffer"),
    ("_codecs", "encode"),
}


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy.core.", "numpy._core.")
        if (module, name) not in _ARRAY_PARTS:
            raise pickle.UnpicklingError(f"it names {module}.{name}, which is no part of an array")
        return super().find_class(module, name)


def read_kneemri(metadata: Path, finder: Finder, view: View) -> Cohort:
    """The table's region of interest is not used: its shape alone predicts the injury."""
    volumes = {path.name: path for path in metadata.parent.rglob("*.pck")}
    if not volumes:
        raise CondyleError(f"there are no .pck volumes under {metadata.parent}: unpack them there")
    exams, left_out = [], {}
    for name, exam_id, grade in track(
        _rows(metadata), "Reading exams", console=Console(stderr=True)
    ):
        if name not in volumes:
            left_out[name] = "the volume was not downloaded"
            continue
        try:
            slices = load_volume(volumes[name])
            volume = Volume.from_array(slices, _FIELD_MM / max(slices.shape[1:]), _STEP_MM)
            exams.append(Exam(grade, exam_id, find_slab(finder, volume, view)))
        except UnreadableImageError as error:
            left_out[name] = str(error)
    return Cohort(exams, left_out, _SOURCE)


def load_volume(path: Path) -> NDArray[Any]:
    """A pickled array, and nothing else: an ordinary unpickler runs whatever the file names."""
    try:
        with path.open("rb") as file:
            slices = _ArrayUnpickler(file, encoding="latin1").load()  # Python 2 wrote them.
    except Exception as error:  # A damaged pickle raises almost anything.
        raise UnreadableImageError(f"the file is not a pickled array: {error}") from error
    numeric = isinstance(slices, np.ndarray) and slices.dtype.kind in "iuf"
    if not (numeric and slices.ndim == 3 and min(slices.shape) > 2):
        raise UnreadableImageError("the file is not a 3D array of numbers")
    return np.asarray(slices)


def _rows(metadata: Path) -> list[tuple[str, str, str]]:
    with metadata.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.DictReader(file)
        try:
            return [(r["volumeFilename"], r["examId"], _GRADES[r["aclDiagnosis"]]) for r in reader]
        except KeyError as error:
            raise CondyleError(
                f"{metadata}, line {reader.line_num}: expected the columns examId, volumeFilename"
                f" and aclDiagnosis, the last being 0, 1 or 2; the trouble is {error}"
            ) from error
