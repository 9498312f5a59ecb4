"""The cases of a table of accession numbers and labels, fetched from the PACS."""

import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from condyle.dataset.export import Labelled, LeftOut
from condyle.fetch import query
from condyle.fetch.retrieval import Retriever
from condyle.reports.identity import is_own_report
from condyle_models.acl.history import OPERATED
from condyle_models.analyzer import Analyzer
from condyle_models.batch import analyze_files
from condyle_models.errors import UnreadableImageError
from condyle_models.imaging.files import read_header
from condyle_models.imaging.header import text
from condyle_models.imaging.kinds import kind_of
from condyle_models.pipeline import Analysis, Pipeline
from condyle_models.training.sheet import read_rows

_SIDES = {"left": "left", "l": "left", "right": "right", "r": "right"}


@dataclass(frozen=True)
class Order:
    row: int
    accession: str
    label: str
    side: str | None


def read_orders(table: Path, pipeline: Pipeline) -> list[Order]:
    orders: dict[tuple[str, str | None], Order] = {}
    for row in read_rows(table, ("accession", "label")):
        accession = row.cells["accession"]
        if re.search(r"[*?\\]", accession) or len(accession) > 16:
            raise row.error("accession", f"{accession!r} is not one accession number")
        if re.fullmatch(r"\d[.,]\d+E\+\d+", accession, re.IGNORECASE):
            problem = f"{accession} has been rounded: format the column as text and fill it again"
            raise row.error("accession", problem)
        side = _SIDES[row.choice("side", list(_SIDES))] if row.cells.get("side") else None
        order = Order(row.number, accession, row.choice("label", pipeline.labels), side)
        for its_side in (side, None) if side else (None, "left", "right"):
            if (first := orders.get((accession, its_side))) and first.label != order.label:
                raise row.error("label", f"row {first.row} gives the same study another label")
        orders.setdefault((accession, side), order)
    return list(orders.values())


def from_archive(
    orders: Iterable[Order],
    pipeline: Pipeline,
    retriever: Retriever,
    analyzer: Analyzer,
    scratch: Path,
) -> Iterator[Labelled | LeftOut]:
    """The retriever keeps its files in `scratch`, which holds one study at a time."""
    for order in orders:
        origin = f"row {order.row}"
        shutil.rmtree(scratch, ignore_errors=True)
        try:
            files = _fetch(order, pipeline, retriever, scratch)
            for analysis in _meant(order, pipeline, analyzer, files):
                yield Labelled(origin, order.label, analysis.sources)
        except UnreadableImageError as error:
            yield LeftOut(origin, str(error))


def _fetch(order: Order, pipeline: Pipeline, retriever: Retriever, scratch: Path) -> list[Path]:
    """Condyle's own key images show its finding, and must never be learnt from."""
    studies = query.find_studies(retriever.association, order.accession)
    if not studies:
        raise UnreadableImageError("the PACS has no study with its accession number")
    failures = retriever.tally.failures.copy()
    for study_uid in studies:
        for series in query.find_series(retriever.association, study_uid, query.MODALITIES):
            retriever.fetch(series)
    if failed := retriever.tally.failures - failures:
        raise UnreadableImageError(f"some of its images were not fetched: {next(iter(failed))}")
    headers = {file: read_header(file) for file in sorted(scratch.rglob("*.dcm"))}
    if len({text(header, "PatientID") for header in headers.values()}) > 1:
        raise UnreadableImageError("its accession number belongs to more than one patient")
    wanted = {
        file: text(header, "PresentationIntentType") == "FOR PROCESSING"
        for file, header in headers.items()
        if kind_of(header) == pipeline.takes and not is_own_report(header)
    }
    return [file for file, raw in wanted.items() if not raw] or list(wanted)


def _meant(
    order: Order, pipeline: Pipeline, analyzer: Analyzer, files: list[Path]
) -> list[Analysis]:
    """Those that the service would give to the pipeline, where the label can only mean them."""
    # A lab's photographs may be unlike any that its model has seen yet, so they are not routed.
    named = pipeline.name if pipeline.takes == "photograph" else None
    found = [
        a for a in analyze_files(analyzer, files, named) if a.finding.pipeline == pipeline.name
    ]
    if not found:
        raise UnreadableImageError(f"the study has no image for the {pipeline.name} pipeline")
    if any((one.shadow or one.finding).reason == OPERATED for one in found):
        raise UnreadableImageError(OPERATED)
    sides = {one.side for one in found}
    if order.side and (len(found) > 1 or sides != {None}):
        found = [one for one in found if one.side == order.side]
    elif sides >= {"left", "right"}:
        raise UnreadableImageError("the study shows both sides: add a side column")
    if not found:
        raise UnreadableImageError(f"no image of the study is marked {order.side}")
    if len(found) > 1 and not pipeline.fuse:
        raise UnreadableImageError("the label could mean more than one exposure or series")
    return found
