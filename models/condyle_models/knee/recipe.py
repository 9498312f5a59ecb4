"""`condyle train knee`: the shipped system from public data, or the paper's from a site's table."""

from functools import partial

import numpy as np

from condyle_models.errors import CondyleError
from condyle_models.knee import PIPELINE, views
from condyle_models.knee.judge import Judge
from condyle_models.knee.learning import evaluation
from condyle_models.knee.learning.calibration import calibrate
from condyle_models.knee.learning.examples import CLOSE_UP_POSE
from condyle_models.knee.learning.real import PublicFilms
from condyle_models.knee.learning.stages import Stages
from condyle_models.knee.measuring import ARCHITECTURE, FINDER_FILE, TRACER_FILE
from condyle_models.knee.options import KneeOptions
from condyle_models.knee.paper import training as paper
from condyle_models.knee.paper.systems import SYSTEMS
from condyle_models.knee.tracer import Tracer
from condyle_models.runtime.bundle import Bundle
from condyle_models.runtime.card import Card, DataSource
from condyle_models.runtime.shelf import Shelf
from condyle_models.training.export import export
from condyle_models.training.request import TrainingRequest
from condyle_models.training.trainer import predict

_FOLDERS = ("knee-meshes", "fracatlas", "unifesp")
_TEST_JOINTS = 300
_SOURCES = (
    ("VSD femora", "CC BY-NC-SA 4.0", "Fischer, doi:10.1038/s41597-023-02669-z"),
    (
        "STAPLE knees",
        "CC BY-NC 4.0, some CC BY-NC-SA 4.0; academic use",
        "Modenese, Renault, doi:10.1016/j.jbiomech.2020.110186",
    ),
    ("QDKCT knees", "Apache-2.0", "BioMechTools QDKCT"),
    ("FracAtlas", "CC BY 4.0", "Abedeen et al., doi:10.1038/s41597-023-02432-4"),
    ("UNIFESP X-ray body parts", "CC BY-NC-SA 4.0", "UNIFESP, doi:10.34740/KAGGLE/DSV/3399135"),
)
_METHOD = (
    "The test films are the single laterals of UNIFESP; no film of their patients was trained on. "
    "Their truth is model-labelled: the mean of two readings, one mirrored, made before any "
    "positioning model existed. A film's offset is the larger of its two. Accept means up to 5 mm "
    f"and reject from 8 mm; plainly good is up to {evaluation.PLAINLY_GOOD_MM} mm and plainly bad "
    f"from {evaluation.PLAINLY_BAD_MM} mm. The unseen bones are five people's meshes, projected. "
    "Shares have Wilson intervals; other intervals resample patients."
)
_UNTESTED = (
    "radiographers' or radiologists' own accept and reject decisions",
    "real films finer than 0.4 mm a pixel",
    "real prostheses or fixation, beyond single cases",
    "real cut-off joints",
    "children, fractures and casts",
)


def train(request: TrainingRequest) -> Bundle:
    if request.init_weights:
        raise CondyleError("the knee's networks do not take --init-weights")
    if request.arch in SYSTEMS:
        return paper.train(request, request.arch)
    if request.arch not in (None, ARCHITECTURE):
        raise CondyleError(f"--arch must be one of {', '.join((ARCHITECTURE, *SYSTEMS))}")
    if missing := [name for name in _FOLDERS if not (request.data / name).is_dir()]:
        raise CondyleError(
            f"{request.data} has no folder {' or '.join(missing)}. To train from a table of "
            f"accepted and rejected films, choose --arch from {', '.join(SYSTEMS)}"
        )
    films = PublicFilms(request.data)
    stages = Stages(request, films)
    bundle = build(stages)
    judge = Judge(Shelf({PIPELINE.name: bundle}), KneeOptions())
    figures = (
        *evaluation.on_test_films(judge, films.readings()),
        *evaluation.on_other_films(judge, films),
        *evaluation.on_unseen_bones(
            judge, request.data / "knee-meshes", stages.scaled(_TEST_JOINTS)
        ),
    )
    if request.simulated:
        figures = tuple(figure.model_copy(update={"data": "simulated"}) for figure in figures)
    return Bundle.seal(request.out, bundle.card.model_copy(update={"figures": figures}))


def build(stages: Stages) -> Bundle:
    """Train, export and calibrate. The card has no figures yet, and no test film has been seen."""
    request = stages.request
    tracer = stages.adapt_tracer(stages.teach_tracer())
    finder = stages.teach_finder()
    close_ups, scenes = (
        [example.pixels.astype(np.float32) / 255 for example in examples[:4]]
        for examples in stages.simulated
    )
    export(
        tracer,
        np.stack([views.unroll(c, CLOSE_UP_POSE) for c in close_ups]),
        request.out / TRACER_FILE,
    )
    export(
        finder, np.stack([views.survey(s).pixels[None] for s in scenes]), request.out / FINDER_FILE
    )
    card = Card(
        name=PIPELINE.name,
        version=request.version,
        architecture=ARCHITECTURE,
        labels=PIPELINE.labels,
        calibration=calibrate(Tracer(partial(predict, tracer)), stages.films.laterals()),
        trained_on=tuple(DataSource(name=n, licence=terms, credit=c) for n, terms, c in _SOURCES),
        licence="CC BY-NC-SA 4.0",
        command=request.command,
        method=_METHOD,
        figures=(),
        untested=_UNTESTED,
    )
    return Bundle.seal(request.out, card)
