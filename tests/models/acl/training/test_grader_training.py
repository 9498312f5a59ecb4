from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from condyle_models.acl.finder import Location, Spot
from condyle_models.acl.grader import GRADES, TEAR_OR_NOT, Grader
from condyle_models.acl.slab import View
from condyle_models.acl.training import grader_training
from condyle_models.acl.training.architectures import ATTENTION, PAPER
from condyle_models.acl.training.augmentation import as_in_paper
from condyle_models.acl.training.exams import Cohort, Exam
from condyle_models.acl.training.grader_figures import Reading
from condyle_models.acl.training.grader_fitting import fit_grader
from condyle_models.acl.training.grader_networks import VolumeGrader
from condyle_models.acl.training.phantom_exams import PHANTOMS
from condyle_models.acl.volume import Volume
from condyle_models.errors import CondyleError
from condyle_models.training.request import TrainingRequest

VIEW = View(slices=4, step_mm=3, side_px=32, pixel_mm=1)


def banded(counts, slices=4):
    """Two exams a patient, in which a tear is a bright band."""
    rng = np.random.default_rng(0)
    exams = []
    for grade, count in zip(GRADES, counts, strict=True):
        for index in range(count):
            slab = rng.uniform(0, 0.3, (slices, 32, 32)).astype(np.float16)
            slab[:, 12:20] += 0.7 * (grade != "normal")
            exams.append(Exam(grade, f"{grade} {index // 2}", slab))
    return exams


@pytest.fixture
def request_(tmp_path):
    request = TrainingRequest(tmp_path, tmp_path / "acl", folds=2, pretrained=False)
    request.out.mkdir()
    request.work.mkdir()
    return request


def test_the_papers_recipe_trains_and_exports_at_small_size(request_):
    stages = tuple(replace(stage, epochs=1, batch=4) for stage in PAPER.stages)
    view = replace(PAPER.view, side_px=32)
    small = replace(PAPER, build=partial(VolumeGrader, width=2), view=view, stages=stages)

    cohort = Cohort(banded((8, 8, 0), view.slices), {}, PHANTOMS, simulated=True)
    bundle = grader_training.train_on_cohort(request_, small, cohort)

    coarse, head, fine = (torch.load(request_.work / f"acl-{s.name}.pt")["best"] for s in stages)
    body, neck = "body.layer3.22.conv3.weight", "neck.2.weight"
    assert head[body].equal(coarse[body])
    assert not head[neck].equal(coarse[neck])
    assert not fine[body].equal(head[body])
    volume = Volume.from_array(np.random.default_rng(0).random((9, 50, 50)), 1, 3)
    grade = Grader(bundle).grade(volume, Location(4, 12, Spot(25, 25, (0, 0, 0, 0))))
    assert sum(grade.scores.values()) == pytest.approx(1)
    assert sum(grade.weights.values()) == pytest.approx(1)


def test_the_papers_changes_keep_a_slabs_shape():
    slab = banded((0, 1, 0))[0].slab.astype(np.float32)
    rng = np.random.default_rng(0)

    np.testing.assert_array_equal(as_in_paper(rng, slab, shape=0, tone=0), slab)
    changed = as_in_paper(rng, slab, shape=1, tone=1)
    assert changed.shape == slab.shape
    assert 0.01 < np.abs(changed - slab).mean() < 1


def test_the_default_grader_learns_a_plain_difference(request_):
    stage = replace(ATTENTION.stages[0], batch=8, least_slabs=240)
    small = replace(ATTENTION, view=VIEW, margin_px=0, stages=(stage,))
    exams = banded((18, 18, 0))

    fitted = fit_grader("acl", request_, small, TEAR_OR_NOT, exams[::3], exams[1::3])

    readings = [fitted.read(exam) for exam in exams[2::3]]
    assert np.mean([reading.label == reading.truth for reading in readings]) >= 0.9


@pytest.mark.parametrize(
    ("counts", "simulated", "labels", "evidence"),
    [
        ((60, 20, 20), False, GRADES, "validated"),
        ((60, 21, 19), False, TEAR_OR_NOT, "validated"),
        ((60, 20, 20), True, GRADES, "unvalidated"),
        ((58, 20, 20), False, GRADES, "unvalidated"),
    ],
)
def test_folds_keep_patients_apart_and_the_cohort_decides_labels_and_evidence(
    request_, monkeypatch, counts, simulated, labels, evidence
):
    def fit_oracle(name, request, architecture, labels, training, validation):
        learnt, checked = ({exam.patient for exam in part} for part in (training, validation))
        assert not learnt & checked

        def read(exam):
            assert exam.patient not in learnt | checked
            truth = exam.grade if exam.grade in labels else "tear"
            return Reading(exam.patient, truth, truth, np.eye(len(labels))[labels.index(truth)])

        return SimpleNamespace(
            read=read, labels=labels, architecture=architecture, calibration={}, network=None
        )

    monkeypatch.setattr(grader_training, "fit_grader", fit_oracle)
    monkeypatch.setattr(grader_training, "export", lambda *_: None)

    cohort = Cohort(banded(counts), {}, PHANTOMS, simulated)
    card = grader_training.train_on_cohort(request_, ATTENTION, cohort).card

    assert (card.labels, card.evidence) == (labels, evidence)
    assert card.figures[0].value == sum(counts)


def test_too_few_torn_patients_are_refused(request_):
    with pytest.raises(CondyleError, match="there are 1 and 10"):
        grader_training.train_on_cohort(
            request_, ATTENTION, Cohort(banded((20, 2, 0)), {}, PHANTOMS)
        )
