"""Analysing files with no service: radiographs one by one, MR by study."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from condyle_models.analyzer import Analyzer
from condyle_models.errors import UnreadableImageError
from condyle_models.finding import Finding
from condyle_models.imaging.files import is_picture, read_dicom
from condyle_models.imaging.header import text
from condyle_models.imaging.kinds import kind_of
from condyle_models.pipeline import Analysis
from condyle_models.registry import PIPELINES


def analyze_files(
    analyzer: Analyzer, files: Sequence[Path], pipeline: str | None = None, threads: int = 1
) -> Iterator[Analysis]:
    """One analysis for each image, in order, and then one for each MR series."""

    def image_or_study(path: Path) -> Analysis | tuple[str, str]:
        try:
            header = None if is_picture(path) else read_dicom(path, header_only=True)
        except UnreadableImageError as error:
            return Analysis(Finding.failed(str(error)), sources=(path,))
        except OSError as error:
            return Analysis(Finding.failed(f"cannot be read: {error.strerror}"), sources=(path,))
        kind = "radiograph" if header is None else kind_of(header)
        if kind is None:
            reason = "neither a radiograph nor an MR image"
        elif header is None and pipeline and PIPELINES[pipeline].takes == "mr":
            return analyzer.analyze_study([path])[0]  # A single slice, saved as a picture.
        elif pipeline and PIPELINES[pipeline].takes != kind:
            reason = f"the {pipeline} pipeline does not take this kind of image"
        elif header and kind == "mr":
            return text(header, "StudyInstanceUID"), text(header, "PatientID")
        else:
            return analyzer.analyze_film(path, pipeline)
        return Analysis(Finding.not_applicable(reason), sources=(path,))

    studies: defaultdict[tuple[str, str], list[Path]] = defaultdict(list)
    pool = ThreadPoolExecutor(threads)
    try:
        for path, outcome in zip(files, pool.map(image_or_study, files), strict=True):
            if isinstance(outcome, Analysis):
                yield outcome
            else:
                studies[outcome].append(path)
        for analyses in pool.map(analyzer.analyze_study, studies.values()):
            yield from analyses
    finally:
        pool.shutdown(cancel_futures=True)
