"""Names the maker of the implant on one radiograph."""

import io

import numpy as np

from condyle_models.finding import Finding
from condyle_models.imaging.radiograph import Radiograph
from condyle_models.implant.crops import WHOLE_FILM_PX, Implant, classifier_views, locate, views
from condyle_models.implant.enrolment import enrol
from condyle_models.implant.options import ImplantOptions
from condyle_models.implant.picture import draw_evidence
from condyle_models.implant.pose import Film
from condyle_models.implant.references import References, unit_shape
from condyle_models.implant.verdict import NOT_FOUND, Calibration, Reading, decide
from condyle_models.pipeline import Analysis
from condyle_models.runtime.shelf import Shelf

FINDER_FILE, DESCRIBER_FILE, CLASSIFIER_FILE = "finder.onnx", "describer.onnx", "classifier.onnx"
REFERENCES_FILE = "references.npz"


class Judge:
    def __init__(self, shelf: Shelf, options: ImplantOptions) -> None:
        bundle = shelf["implant"]
        self._card = bundle.card
        self._options = options
        self._calibration = Calibration(**bundle.card.calibration)
        self._finder = bundle.network(FINDER_FILE)
        self._describer = bundle.network(DESCRIBER_FILE)
        self._classifier = bundle.network(CLASSIFIER_FILE)
        stored = np.load(io.BytesIO(bundle.read(REFERENCES_FILE)))
        self.trained_on = References(stored["shapes"].astype(np.float32), stored["names"])
        self._references = self.trained_on
        self._enrolment = None
        if options.enrolled:
            self._enrolment = enrol(options.enrolled, self._finder, self._describer)
            self._references += self._enrolment.references

    def analyze(self, film: Radiograph) -> Analysis:
        if not self._options.wants(film.order):
            return Analysis(Finding.not_applicable("the order does not match order_pattern"))
        implant = locate(film.pixels, self._finder)
        if implant is None:
            return Analysis(NOT_FOUND.model_copy(update={"model": self._card.reference}))
        reading, maps = self.read(implant)
        finding = decide(reading, self._references, self._calibration)
        attributes = dict(finding.attributes)
        if self._enrolment:
            attributes["similar"] = self._enrolment.most_similar(reading.shape)
        heat = maps[0][0, reading.logits.argmax()] if maps else None
        return Analysis(
            finding.model_copy(update={"model": self._card.reference, "attributes": attributes}),
            picture=lambda: draw_evidence(film.picture(), implant, heat),
        )

    def read(self, implant: Implant) -> tuple[Reading, list[Film]]:
        """What the networks make of an implant, and the classifier's maps, if it gives any."""
        crops = views(implant)
        whole = self._card.architecture in WHOLE_FILM_PX
        logits, *maps = self._classifier(
            classifier_views(implant, self._card.architecture) if whole else crops
        )
        shape = unit_shape(self._describer(crops)[0])
        return Reading.weigh(logits, shape, self.trained_on, self._card.architecture), maps
