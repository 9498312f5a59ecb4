import io
from dataclasses import replace
from datetime import timedelta

import pydicom
import pytest
from pydicom import uid

from condyle.modality.exposure import Examination, new_uid
from condyle.store import jobs, studies
from condyle.store.tables import Instance, Job, JobState, Result, Study
from condyle_models.finding import Finding
from condyle_models.pipeline import Analysis
from condyle_workers.job import run_job
from tests.support.sites import encode, finding, receive, rows, small_film


class Scripted:
    """An analyzer that first does what the test says."""

    def __init__(self, meanwhile=lambda: None):
        self.meanwhile = meanwhile

    def analyze_film(self, path):
        self.meanwhile()
        return Analysis(finding("knee", "accept"), sources=(path,))

    def analyze_study(self, files):
        self.meanwhile()
        return [Analysis(finding("acl", "normal"), sources=tuple(files))]


def later(site, seconds):
    return replace(site, now=lambda: site.now() + timedelta(seconds=seconds))


def test_a_job_runs_once(site):
    receive(site, small_film())
    assert run_job(site, Scripted(), 1).state is JobState.DONE
    assert run_job(site, Scripted(), 1) is None
    assert len(rows(site, Result)) == 1


def test_a_worker_whose_lease_has_passed_on_writes_nothing(site):
    receive(site, small_film())
    overtaken = Scripted(lambda: run_job(later(site, 1000), Scripted(), 1))
    assert run_job(site, overtaken, 1) is None
    assert len(rows(site, Result)) == 1


@pytest.mark.parametrize("fuller_finishes_first", [False, True])
def test_the_job_that_saw_most_slices_stands(site, fuller_finishes_first):
    study, series = Examination(), {"SeriesInstanceUID": new_uid(), "Modality": "MR"}
    after_quiet = later(site, 60)

    def receive_slice():
        receive(site, small_film(study, SOPClassUID=uid.MRImageStorage, **series))

    def crash_as_a_slice_comes():
        receive_slice()
        raise RuntimeError

    def run_the_first_job_again():
        receive_slice()
        run_job(after_quiet, Scripted(), 1)

    receive_slice()
    assert run_job(after_quiet, Scripted(crash_as_a_slice_comes), 1).state is JobState.WAITING
    if fuller_finishes_first:
        run_job(after_quiet, Scripted(run_the_first_job_again), 2)
    else:
        run_job(after_quiet, Scripted(), 2)
        run_the_first_job_again()
    with site.database.read() as session:
        (current,) = session.query(Result).filter_by(superseded=False)
        assert len(current.sources) == 3


def test_a_nan_fails_the_job_and_a_retry_replaces_the_failure(site):
    receive(site, small_film())
    broken = Scripted(lambda: Finding(status="ok", label="accept", confidence=float("nan")))
    states = [run_job(site, broken, 1).state for _ in range(4)]
    assert states == [JobState.WAITING] * 3 + [JobState.FAILED]
    assert "failed 3 times" in rows(site, Result)[0].finding.reason

    with site.database.write() as session:
        jobs.retry(session.get(Job, 1), site.now())
    run_job(site, Scripted(), 1)
    assert [result.label for result in rows(site, Result, superseded=False)] == ["accept"]


def test_a_study_held_during_analysis_gets_no_result(site):
    def hold():
        with site.database.write() as session:
            studies.hold(session.get(Study, 1), "in doubt")

    receive(site, small_film())
    run_job(site, Scripted(hold), 1)
    assert rows(site, Result) == []
    assert rows(site, Job)[0].state is JobState.WAITING


@pytest.mark.parametrize("twin_is_late", [False, True])
def test_one_exposure_in_two_forms_has_one_result_from_the_presentation_image(site, twin_is_late):
    exposure = {"examination": Examination(), "IrradiationEventUID": new_uid()}
    receive(site, small_film(**exposure, SOPClassUID=uid.DigitalXRayImageStorageForProcessing))
    if twin_is_late:
        run_job(later(site, 60), Scripted(), 1)
    presented = receive(site, small_film(**exposure)).instance
    for job_id in (2, 1):
        run_job(later(site, 60), Scripted(), job_id)
    assert [r.instance_id for r in rows(site, Result, superseded=False)] == [presented.id]
    assert len(rows(site, Result, reported=True)) == 1


@pytest.mark.parametrize(("seed", "kept"), [(0, 1), (1, 2)])
def test_a_known_image_in_another_syntax_is_dropped_and_other_pixels_are_not(site, seed, kept):
    examination = Examination()
    first = small_film(examination)
    again = small_film(examination, seed, SOPInstanceUID=first.SOPInstanceUID)
    again = pydicom.dcmread(io.BytesIO(encode(again)))
    again.compress(uid.RLELossless, generate_instance_uid=False)
    receive(site, first)
    receive(site, again)
    assert run_job(site, Scripted(), 2).state is JobState.DONE
    assert len(rows(site, Instance)) == len(list(site.images.root.rglob("*.dcm"))) == kept
