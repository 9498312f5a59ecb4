"""Decides whether a film is one to judge, and hands it to the system in the bundle."""

from dataclasses import replace

from condyle_models.finding import Finding, Status
from condyle_models.imaging.radiograph import Radiograph
from condyle_models.knee import examination
from condyle_models.knee.measuring import Measurer, abstain
from condyle_models.knee.options import KneeOptions
from condyle_models.knee.paper.systems import SYSTEMS, Classifier
from condyle_models.pipeline import Analysis
from condyle_models.runtime.shelf import Shelf


class Judge:
    def __init__(self, shelf: Shelf, options: KneeOptions) -> None:
        bundle = shelf["knee"]
        self._model = bundle.card.reference
        self._options = options
        from_paper = bundle.card.architecture in SYSTEMS
        self._system = Classifier(bundle) if from_paper else Measurer(bundle, options)

    def analyze(self, film: Radiograph) -> Analysis:
        if examination.orders_long_bone(film.order):
            analysis = Analysis(Finding.not_applicable(examination.LONG_BONE))
        elif film.age_years is not None and film.age_years < self._options.adult_from_years:
            analysis = abstain("a child's knee: the limits and the model are for adults")
        else:
            analysis = self._system.analyze(film)
        if analysis.finding.status is Status.NOT_APPLICABLE:
            return analysis
        signed = analysis.finding.model_copy(update={"pipeline": "knee", "model": self._model})
        return replace(analysis, finding=signed)
