from dataclasses import replace
from datetime import timedelta

import pytest
from sklearn.datasets import load_sample_image

from condyle.modality.exposure import Examination, photograph
from condyle.modality.simulated import simulated_stem
from condyle.reports.report import Report
from condyle.store.tables import Delivery, Job, JobState, Queue, Result
from condyle_models.analyzer import NOT_GRADED, Analyzer
from condyle_models.runtime.shelf import Shelf
from condyle_workers.job import run_job
from tests.support.programs import dciodvfy_errors
from tests.support.sites import open_site, pacs_at, receive, rows, save


def judged(site, *datasets):
    """The current results, once the study has gone quiet."""
    for dataset in datasets:
        receive(site, dataset)
    (job,) = rows(site, Job, state=JobState.WAITING)
    assert job.queue is Queue.MR
    quiet = replace(site, now=lambda: site.now() + timedelta(hours=1))
    run_job(quiet, Analyzer(Shelf.open(test_mode=site.settings.test_mode)), job.id)
    return rows(site, Result, superseded=False)


def brightness(view):
    return view.pixel_array.mean()


@pytest.fixture
def trial_site(tmp_path):
    return open_site(tmp_path, test_mode=True, destinations=[pacs_at(4242)])


def test_a_late_and_worse_view_revises_the_stem(trial_site, tmp_path):
    study = Examination()
    (first,) = judged(trial_site, *simulated_stem(study, goldberg=1)[:3])
    (second,) = judged(trial_site, min(simulated_stem(study), key=brightness))
    assert (first.label, second.label, second.predecessor_id) == ("mild", "severe", first.id)
    with trial_site.database.read() as session:
        report = Report.gather(session, trial_site.images, second.id)
    assert report.description == "TEST REVISED AI Moderate or severe taper corrosion (R)"
    assert len(report.dicom("key_image").SourceImageSequence) == 4
    assert dciodvfy_errors(save(report.dicom("sr"), tmp_path / "sr")) == []


def test_an_ordinary_photograph_sends_nothing(trial_site):
    (result,) = judged(trial_site, photograph(load_sample_image("flower.jpg"), Examination()))
    assert (result.pipeline, result.status) == (None, "not_applicable")
    assert rows(trial_site, Delivery) == []


def test_by_default_a_stem_is_not_graded_and_sends_nothing(tmp_path):
    site = open_site(tmp_path, destinations=[pacs_at(4242)])
    (result,) = judged(site, *simulated_stem(Examination()))
    assert (result.finding.reason, result.shadow.label) == (NOT_GRADED, "severe")
    assert rows(site, Delivery) == []
