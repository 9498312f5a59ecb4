"""The validation report: one HTML file that needs no network."""

import base64
import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from numpy.typing import NDArray

from condyle_models.errors import CondyleError, UnreadableImageError
from condyle_models.imaging.jpeg import encode_jpeg
from condyle_models.imaging.radiograph import Radiograph
from condyle_models.registry import PIPELINES
from condyle_models.scoring import Judged, analysis_of
from condyle_models.validation.charts import calibration_chart, roc_chart
from condyle_models.validation.study import RATES, Arm, Study

_WORST_CASES = 12
_THUMBNAIL_PX = 480
_NO_ANSWER = "no answer"
_ENVIRONMENT = Environment(
    loader=PackageLoader(__package__, "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_report(study: Study, path: Path, notes: Sequence[str] = ()) -> None:
    """Only its owner can read the file: it holds images of patients."""
    judged, pipeline = study.tested.judged, PIPELINES[study.tested.card.name]
    present = {one.case.label for one in judged}
    truths = [label for label in pipeline.labels if label in present]
    told = [one for one in study.tested.card.labels if one not in (*study.absent, pipeline.hedge)]
    # Of two labels, each one's curve is the other's mirrored.
    curves = [roc_chart(study.arms, label) for label in told[len(told) == 2 :]]
    scored = [one for one in judged if one.finding.scores]
    worst = sorted(scored, key=lambda one: -one.loss)[:_WORST_CASES]
    gate = [figure for figure in study.figures if figure.gates]
    page = _ENVIRONMENT.get_template("report.html").render(
        study=study,
        pipeline=pipeline,
        now=datetime.now().astimezone(),
        notes=notes,
        gate=gate,
        passed=all(figure.passes for figure in gate),
        patients=len({one.case.group for one in judged}),
        rates=list(RATES),
        charts=[chart for chart in (*curves, calibration_chart(study.arms)) if chart],
        truths=truths,
        confusions=[(arm, _confusion(arm)) for arm in study.arms],
        no_answer=_NO_ANSWER,
        breakdowns={by: _breakdown(study, by) for by in ("scanner", "sex", "age")},
        worst=[(one, _thumbnail(study, one)) for one in worst],
        unscored=Counter(one.finding.reason for one in judged if not one.finding.scores),
    )
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        with open(descriptor, "w", encoding="utf-8") as file:  # noqa: PTH123
            file.write(page)
    except OSError as error:
        raise CondyleError(f"cannot write {path}: {error.strerror}") from error


def _confusion(arm: Arm) -> Counter[tuple[str, str]]:
    return Counter((one.case.label, one.finding.label or _NO_ANSWER) for one in arm.judged)


def _breakdown(study: Study, by: str) -> dict[str, list[list[Judged]]]:
    """For each value of a fact, each arm's cases."""
    values = [getattr(facts, by) for facts in study.facts]
    return {
        value: [
            [one for one, its in zip(arm.judged, values, strict=True) if its == value]
            for arm in study.arms
        ]
        for value in sorted(set(values))
    }


def _thumbnail(study: Study, one: Judged) -> str | None:
    """Without the model's marks, which would lead the second reader."""
    name = study.tested.card.name
    draw: Callable[[], NDArray[np.uint8]] | None = None
    if PIPELINES[name].takes == "radiograph":
        with suppress(UnreadableImageError):
            draw = Radiograph.read(one.case.middle_image).picture
    else:
        draw = analysis_of(study.analyzer, name, one.case.images).ungraded_picture
    if draw is None:
        return None
    picture = draw()
    scale = _THUMBNAIL_PX / max(picture.shape)
    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return base64.b64encode(encode_jpeg(np.asarray(small, np.uint8))).decode()
