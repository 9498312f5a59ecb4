"""Routes an image to its pipeline, and withholds whatever a model in shadow mode says."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import cast

import numpy as np
from numpy.typing import NDArray

from condyle_models.errors import UnreadableImageError
from condyle_models.finding import Finding, Status
from condyle_models.imaging.kinds import Kind
from condyle_models.imaging.radiograph import Radiograph
from condyle_models.imaging.traits import Traits
from condyle_models.pipeline import Analysis, FilmJudge, Judge, Options, PhotographJudge, StudyJudge
from condyle_models.registry import PIPELINES
from condyle_models.routing import Router
from condyle_models.runtime.shelf import Mode, Shelf

NOT_GRADED = "not graded: no validated model"


class Analyzer:
    """Holds the warm models. Each loads when first needed, or ahead of time in `warm`."""

    def __init__(self, shelf: Shelf, options: Mapping[str, Options] | None = None) -> None:
        self._shelf = shelf
        self._options = options or {}
        self._judges: dict[str, Judge] = {}
        self._router: Router | None = None
        self._loading = Lock()

    def warm(self, kinds: Iterable[Kind]) -> None:
        np.percentile([0], 50)  # Its first call imports numpy.ma, which takes as long as a film.
        for kind in kinds:
            if kind == "radiograph":
                self._load_router()
            for name in self._pipelines(kind):
                self._judge(name)

    def analyze_film(self, path: Path, pipeline: str | None = None) -> Analysis:
        """Judge one radiograph file. Its pixels choose the pipeline, unless one is named."""
        try:
            film = Radiograph.read(path)
        except UnreadableImageError as error:
            return Analysis(Finding.failed(str(error)), sources=(path,))
        if pipeline is None:
            if self._shelf.mode("router") is Mode.SHADOW:
                finding = Finding.not_applicable("not routed: no validated router")
                return Analysis(finding, sources=(path,))
            route = self._load_router().route(film)
            if route.pipeline is None or route.pipeline not in self._pipelines("radiograph"):
                return Analysis(Finding.not_applicable(route.reason), sources=(path,))
            pipeline = route.pipeline
        analysis = cast(FilmJudge, self._judge(pipeline)).analyze(film)
        analysis = replace(analysis, side=film.side, sources=(path,), traits=Traits.of(film.pixels))
        analysis = self._release(analysis)
        if analysis.picture is None and analysis.finding.pipeline:
            return replace(analysis, picture=film.picture)
        return analysis

    def route_only(self, path: Path) -> Finding:
        """The router's choice as a finding, for scoring it."""
        try:
            label = self._load_router().route(Radiograph.read(path)).pipeline or "other"
        except UnreadableImageError as error:
            return Finding.failed(str(error))
        return Finding(status=Status.OK, label=label, scores={label: 1.0})

    def analyze_study(self, files: Sequence[Path]) -> list[Analysis]:
        """Judge the MR files of one study."""
        return [
            self._release(analysis)
            for name in self._pipelines("mr")
            for analysis in cast(StudyJudge, self._judge(name)).analyze(files)
        ]

    def slices(self, pipeline: str, sources: Sequence[Path]) -> Iterator[NDArray[np.uint8]]:
        return cast(StudyJudge, self._judge(pipeline)).slices(sources)

    def analyze_photographs(self, files: Sequence[Path], *, named: bool = False) -> list[Analysis]:
        """Judge the photographs of one study."""
        return [
            self._release(analysis)
            for name in self._pipelines("photograph")
            for analysis in cast(PhotographJudge, self._judge(name)).analyze(files, named=named)
        ]

    def _release(self, analysis: Analysis) -> Analysis:
        finding = analysis.finding
        if finding.pipeline is None or finding.status in (Status.NOT_APPLICABLE, Status.FAILED):
            return analysis
        if self._shelf.mode(finding.pipeline) is Mode.LIVE:
            return analysis
        withheld = Finding(
            pipeline=finding.pipeline,
            status=Status.ABSTAINED,
            reason=NOT_GRADED,
            model=finding.model,
        )
        return replace(
            analysis, finding=withheld, picture=analysis.ungraded_picture, shadow=finding
        )

    def _pipelines(self, kind: Kind) -> list[str]:
        return [name for name, p in PIPELINES.items() if p.takes == kind and name in self._shelf]

    def _judge(self, name: str) -> Judge:
        with self._loading:
            if name not in self._judges:
                pipeline = PIPELINES[name]
                options = self._options.get(name) or pipeline.options()
                self._judges[name] = pipeline.load(self._shelf, options)
            return self._judges[name]

    def _load_router(self) -> Router:
        with self._loading:
            self._router = self._router or Router(self._shelf["router"])
            return self._router
