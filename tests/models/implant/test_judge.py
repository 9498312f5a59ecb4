from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from condyle_models.finding import Evidence, Status
from condyle_models.imaging.radiograph import Radiograph
from condyle_models.implant import PIPELINE
from condyle_models.implant.alterations import ALTERATIONS
from condyle_models.implant.judge import Judge
from condyle_models.implant.options import ImplantOptions
from condyle_models.implant.simulation import COMMON_DESIGN, draw_shoulder
from condyle_models.implant.verdict import UNFAMILIAR


def analyze(judge, film):
    return judge.analyze(Radiograph.from_array(film))


@pytest.mark.parametrize("seed", [6, 7, 9])
def test_the_common_design_gets_a_maker_with_its_evidence(judge, seed):
    analysis = analyze(judge, draw_shoulder(np.random.default_rng(seed), design=COMMON_DESIGN))
    finding = analysis.finding
    assert (finding.label, finding.model.evidence) == ("Depuy", Evidence.VALIDATED)
    assert tuple(finding.scores) == PIPELINE.labels
    assert sum(finding.scores.values()) == pytest.approx(1, abs=1e-3)
    assert PIPELINE.describe(finding).headline == "Implant maker: Depuy"
    red, _, blue = analysis.picture().astype(int).transpose(2, 0, 1)
    assert (red - blue > 60).any(), "heat map"
    assert (blue - red > 60).any(), "frame"


@pytest.mark.parametrize("name", ALTERATIONS)
def test_an_altered_film_keeps_its_top_maker(judge, common_film, name):
    scores = analyze(judge, ALTERATIONS[name](common_film)).finding.scores
    assert max(scores, key=scores.get) == "Depuy"


@pytest.mark.parametrize("seed", range(4))
def test_a_native_shoulder_gets_no_maker(judge, seed):
    film = draw_shoulder(np.random.default_rng(seed), with_implant=False, size_px=512)
    assert analyze(judge, film).finding.status is Status.ABSTAINED


def test_most_designs_that_no_maker_has_are_unfamiliar(judge):
    films = (draw_shoulder(np.random.default_rng(seed), size_px=384) for seed in range(20))
    reasons = [analyze(judge, film).finding.reason for film in films]
    assert reasons.count(UNFAMILIAR) >= 15


def test_a_site_can_limit_the_orders(shelf, common_film):
    judge = Judge(shelf, ImplantOptions(order_pattern="^pre.?revision"))
    film = Radiograph.from_array(common_film)
    assert judge.analyze(replace(film, order="Shoulder\nPRE-REVISION")).finding.label
    assert judge.analyze(replace(film, order="Shoulder")).finding.status is Status.NOT_APPLICABLE
    with pytest.raises(ValidationError, match="not a regular expression"):
        ImplantOptions(order_pattern="(")


def test_real_films_of_other_joints_and_native_shoulders_get_no_maker(judge, shared):
    rows = [row.split(",") for row in (shared / "unifesp/labels.csv").read_text().splitlines()]
    files = [shared / "unifesp" / row[0] for row in rows if row[2] in ("shoulder", "hip")]
    assert len(files) > 40
    assert {judge.analyze(Radiograph.read(file)).finding.label for file in files} == {None}
