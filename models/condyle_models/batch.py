"""Analysing files with no service: pictures and radiographs one by one, the rest by study."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from condyle_models.analyzer import Analyzer
from condyle_models.errors import UnreadableImageError
from condyle_models.finding import Finding, Status
from condyle_models.imaging.files import is_picture, is_stored_grey, read_outline
from condyle_models.imaging.header import text
from condyle_models.imaging.kinds import Kind, kind_of
from condyle_models.pipeline import Analysis
from condyle_models.registry import PIPELINES

_Study = tuple[Kind, str, str]
_A = TypeVar("_A")
_B = TypeVar("_B")
_AHEAD_PER_THREAD = 8


def analyze_files(
    analyzer: Analyzer,
    files: Sequence[Path],
    pipeline: str | None = None,
    threads: int = 1,
    *,
    one_stem: bool = False,
) -> Iterator[Analysis]:
    """One analysis for each image, in order, and then one for each MR series or stem.

    A PNG or JPEG does not say which stem it shows, so each stands alone unless `one_stem` is set.
    """
    takes = PIPELINES[pipeline].takes if pipeline else "photograph" if one_stem else None

    def picture(path: Path) -> Analysis | _Study:
        if takes == "mr":
            return analyzer.analyze_study([path])[0]  # A single slice, saved as a picture.
        if takes == "photograph":
            return ("photograph", "", "") if one_stem else photographs([path])[0]
        film = analyzer.analyze_film(path, pipeline)
        if takes or film.finding.status is not Status.NOT_APPLICABLE or is_stored_grey(path):
            return film
        return next((one for one in photographs([path]) if one.finding.pipeline), film)

    def photographs(paths: Sequence[Path]) -> list[Analysis]:
        return analyzer.analyze_photographs(paths, named=takes is not None)

    def whole(study: _Study) -> list[Analysis]:
        return (analyzer.analyze_study if study[0] == "mr" else photographs)(studies[study])

    def image_or_study(path: Path) -> Analysis | _Study:
        try:
            header = None if is_picture(path) else read_outline(path)
        except UnreadableImageError as error:
            return Analysis(Finding.failed(str(error)), sources=(path,))
        except OSError as error:
            return Analysis(Finding.failed(f"cannot be read: {error.strerror}"), sources=(path,))
        if header is None:
            return picture(path)
        kind = kind_of(header)
        if kind is None:
            reason = "neither a radiograph nor an MR image nor a photograph"
        elif takes and takes != kind:
            reason = f"the {pipeline or 'taper'} pipeline does not take this kind of image"
        elif kind != "radiograph":
            return kind, text(header, "StudyInstanceUID"), text(header, "PatientID")
        else:
            return analyzer.analyze_film(path, pipeline)
        return Analysis(Finding.not_applicable(reason), sources=(path,))

    studies: defaultdict[_Study, list[Path]] = defaultdict(list)
    for path, outcome in zip(files, _side_by_side(image_or_study, files, threads), strict=True):
        if isinstance(outcome, Analysis):
            yield outcome
        else:
            studies[outcome].append(path)
    for analyses in _side_by_side(whole, studies, threads):
        yield from analyses


def _side_by_side(work: Callable[[_A], _B], items: Iterable[_A], threads: int) -> Iterator[_B]:
    """In order, and not far ahead of the reader: an analysis holds its pixels until it is drawn."""
    pool, ahead = ThreadPoolExecutor(threads), deque[Future[_B]]()
    try:
        for item in items:
            ahead.append(pool.submit(work, item))
            if len(ahead) >= _AHEAD_PER_THREAD * threads:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
