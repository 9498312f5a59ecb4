"""`condyle train acl`. What `--data` holds decides what is learnt from:

- a table of `file,label,group`, or a folder with one named `labels.csv`: graded DICOM exams;
- `metadata.csv`, or its folder: the KneeMRI set;
- a folder that holds `knee-atlas`: phantoms. With `--arch finder` this trains the finder.
"""

from rich.console import Console

from condyle_models.acl.finder import FINDER, FINDER_FILE, Finder
from condyle_models.acl.phantom.atlas import ATLAS_FILE
from condyle_models.acl.training.architectures import ARCHITECTURES
from condyle_models.acl.training.archive import read_archive
from condyle_models.acl.training.exams import Cohort
from condyle_models.acl.training.finder_training import train_finder
from condyle_models.acl.training.grader_training import train_on_cohort, train_on_phantoms
from condyle_models.acl.training.kneemri import METADATA_FILE, read_kneemri
from condyle_models.acl.training.phantom_exams import ATLAS_FOLDER
from condyle_models.errors import CondyleError
from condyle_models.runtime.bundle import Bundle
from condyle_models.runtime.shelf import Shelf
from condyle_models.training.request import TrainingRequest


def train(request: TrainingRequest) -> Bundle:
    name = request.arch or "attention"
    atlas = request.data / ATLAS_FOLDER / ATLAS_FILE
    if name == "finder":
        if not atlas.is_file():
            raise CondyleError(f"the finder learns from phantoms, which need {atlas}")
        return train_finder(request)
    if name not in ARCHITECTURES:
        raise CondyleError(f"--arch {name} is not one of {', '.join(ARCHITECTURES)} and finder")

    architecture = ARCHITECTURES[name]
    finder = Finder(Shelf.open()[FINDER].network(FINDER_FILE))
    metadata = request.data / METADATA_FILE if request.data.is_dir() else request.data
    if metadata.name == METADATA_FILE and metadata.is_file():
        cohort = read_kneemri(metadata, finder, architecture.stored_view)
    elif atlas.is_file() and not (request.data / "labels.csv").exists():
        return train_on_phantoms(request, architecture, finder)
    else:
        cohort = read_archive(request.data, finder, architecture.stored_view)
    _report_left_out(request, cohort)
    return train_on_cohort(request, architecture, cohort)


def _report_left_out(request: TrainingRequest, cohort: Cohort) -> None:
    """The list stays out of the bundle: folder names may name patients."""
    path = request.work / "left-out.txt"
    path.write_text("".join(f"{row}: {why}\n" for row, why in cohort.left_out.items()), "utf-8")
    if cohort.left_out:
        message = f"{len(cohort.left_out)} rows cannot be graded and are left out: see {path}"
        Console(stderr=True).print(message, markup=False)
