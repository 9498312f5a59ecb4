"""Writing a data set: `labels.csv`, and an image or a folder of images for each row."""

import csv
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from condyle.dataset.deidentification import deidentify, may_show_text
from condyle.dataset.pseudonyms import Pseudonyms
from condyle.site import Site
from condyle.store.audit import write_entry
from condyle_models.acl.frames import read_series
from condyle_models.acl.rules import SeriesRules
from condyle_models.acl.training.archive import stack_to_grade
from condyle_models.errors import CondyleError, TooFewCasesError, UnreadableImageError
from condyle_models.imaging.files import read_dicom
from condyle_models.imaging.photograph import Photograph
from condyle_models.pipeline import Pipeline


@dataclass(frozen=True)
class Labelled:
    """The original files of one case. `origin` says where its label is, and names no patient."""

    origin: str
    label: str
    files: Sequence[Path]


@dataclass(frozen=True)
class LeftOut:
    origin: str
    reason: str


@dataclass(frozen=True)
class Exported:
    """A row of `labels.csv`."""

    file: str
    label: str
    group: str
    origin: str
    burnt_in_text: str


@dataclass
class Summary:
    rows: list[Exported] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)


def export(
    site: Site, pipeline: Pipeline, cases: Iterable[Labelled | LeftOut], out: Path
) -> Summary:
    """A folder without `labels.csv` is unfinished, and nothing reads it."""
    try:
        if out.exists() and any(out.iterdir()):
            raise CondyleError(f"{out} is not empty")
        out.mkdir(parents=True, exist_ok=True)
        out.chmod(0o700)
        with site.database.write() as session:
            write_entry(session, site.now(), "command line", "export data set", pipeline.name)
        summary, pseudonyms = Summary(), Pseudonyms.of(site)
        rules = cast(SeriesRules, site.settings.pipelines.get("acl", SeriesRules()))
        for case in cases:
            if isinstance(case, LeftOut):
                summary.left_out.append(case)
                continue
            try:
                summary.rows.append(_write(case, pipeline, pseudonyms, rules, out))
            except UnreadableImageError as error:
                summary.left_out.append(LeftOut(case.origin, str(error)))
        if not summary.rows:
            causes = "".join(f"\n  {one.origin}: {one.reason}" for one in summary.left_out[:20])
            raise TooFewCasesError(f"there is no labelled {pipeline.name} case to export{causes}")
        with (out / "labels.csv").open("w", encoding="utf-8-sig", newline="") as table:
            writer = csv.DictWriter(table, list(vars(summary.rows[0])))
            writer.writeheader()
            writer.writerows(map(vars, summary.rows))
    except OSError as error:
        raise CondyleError(f"cannot export to {out}: {error.strerror}") from error
    return summary


def _write(
    case: Labelled, pipeline: Pipeline, pseudonyms: Pseudonyms, rules: SeriesRules, out: Path
) -> Exported:
    files = case.files
    if pipeline.takes == "mr":
        files = stack_to_grade(read_series(files)[0], rules).files
    if pipeline.takes == "photograph":
        files = [file for file in files if not Photograph.read(file).is_grey]
        if not files:
            raise UnreadableImageError("its photographs are grey")
    partial, flagged = out / ".partial", False
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    try:
        for file in files:
            original = read_dicom(file)
            flagged |= may_show_text(original)
            try:
                image = deidentify(original, pseudonyms, rules)
                name = f"{pseudonyms.name(image.SOPInstanceUID)}.dcm"
                image.save_as(partial / name, enforce_file_format=True)
            except Exception as error:  # pydicom raises whatever it meets, and may quote it.
                if isinstance(error, OSError) and error.errno:
                    raise
                raise UnreadableImageError("its header is malformed") from error
        first = min(partial.iterdir())
        single = pipeline.takes == "radiograph"
        target = out / "images" / (first.name if single else first.stem)
        if target.exists():
            raise UnreadableImageError("the same images have been exported for another row")
        target.parent.mkdir(exist_ok=True)
        (first if single else partial).rename(target)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    text = "likely" if flagged else "not declared"
    return Exported(f"images/{target.name}", case.label, image.PatientID, case.origin, text)
