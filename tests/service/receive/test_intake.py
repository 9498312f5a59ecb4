import errno
import os

import pytest
from pydicom import uid

from condyle.modality.exposure import Examination, new_uid
from condyle.receive import scheduling
from condyle.receive.intake import ANOTHER_PATIENT, OTHER_CONTENT, UID_REUSED, Outcome
from condyle.receive.status import ObjectRefusedError
from condyle.store.tables import Instance, Job, JobKind, Origin, Queue, Study, StudyState
from tests.support.sites import due_jobs, encode, receive, rows, small_film


def mr_slice(examination, series_uid, **attributes):
    return small_film(
        examination, SOPClassUID=uid.MRImageStorage, SeriesInstanceUID=series_uid, **attributes
    )


def test_the_same_instance_again_makes_no_second_job(site):
    film = small_film()
    assert [receive(site, film).outcome for _ in range(2)] == [Outcome.STORED, Outcome.DUPLICATE]
    assert len(rows(site, Job)) == len(list(site.images.root.rglob("*.dcm"))) == 1


def test_a_known_uid_with_other_pixels_never_overwrites(site):
    examination = Examination()
    first = small_film(examination)
    second = small_film(examination, seed=1, SOPInstanceUID=first.SOPInstanceUID)
    for film in (first, second, second):
        receive(site, film)
    kept, aside = rows(site, Instance)
    assert site.images.path(kept.file).read_bytes() == encode(first)
    assert (kept.aside, aside.aside) == (None, OTHER_CONTENT)
    assert [job.kind for job in rows(site, Job)] == [JobKind.FILM, JobKind.COMPARE]


def test_a_known_uid_in_another_study_is_kept_aside(site):
    first = small_film()
    receive(site, first)
    assert (
        receive(site, small_film(SOPInstanceUID=first.SOPInstanceUID)).instance.aside == UID_REUSED
    )
    assert len(rows(site, Job)) == 1


@pytest.mark.parametrize(
    "change", [{"PatientID": "B"}, {"PatientName": "TEST^Other"}, {"PatientBirthDate": "19510101"}]
)
def test_a_study_that_disagrees_about_its_patient_is_held(site, change):
    examination = Examination()
    receive(site, small_film(examination, PatientBirthDate="19500101"))
    assert receive(site, small_film(examination, **change)).instance.aside == ANOTHER_PATIENT
    assert rows(site, Study)[0].state is StudyState.HELD
    assert due_jobs(site, Queue.RADIOGRAPH) == []


@pytest.mark.parametrize("name", ["test^picture^^^", "", "TEST^Picture=試験^画像"])
def test_another_spelling_of_one_name_is_no_disagreement(site, name):
    examination = Examination()
    receive(site, small_film(examination))
    assert receive(site, small_film(examination, PatientName=name)).outcome is Outcome.STORED


def test_live_films_go_before_the_archive(site):
    old = receive(site, small_film(StudyDate="20010101")).instance
    new = receive(site, small_film()).instance
    assert (old.origin, new.origin) == (Origin.ARCHIVE, Origin.LIVE)
    instance_ids = {job.id: job.instance_id for job in rows(site, Job)}
    assert [instance_ids[job.id] for job in due_jobs(site, Queue.RADIOGRAPH)] == [new.id, old.id]


def test_an_mr_study_is_due_when_all_its_series_are_whole(site):
    examination, one, other = Examination(), new_uid(), new_uid()
    for series in (one, other, one):
        receive(site, mr_slice(examination, series, ImagesInAcquisition=2))
        assert due_jobs(site, Queue.MR, in_s=-1) == []
        assert rows(site, Job)[0].due_at > rows(site, Instance)[-1].received_at
    receive(site, mr_slice(examination, other, ImagesInAcquisition=2))
    assert len(due_jobs(site, Queue.MR)) == len(rows(site, Job)) == 1


@pytest.mark.parametrize(("stated", "hastened"), [(None, True), (30, False)])
def test_a_release_shortens_the_wait_unless_more_slices_are_promised(site, stated, hastened):
    last = receive(site, mr_slice(Examination(), new_uid(), ImagesInAcquisition=stated)).instance
    (before,) = rows(site, Job)
    scheduling.hasten(site, [last.id])
    assert (rows(site, Job)[0].due_at < before.due_at) == hastened


@pytest.mark.parametrize("padding_bytes", [0, 9 << 20])
def test_an_object_whose_sync_fails_is_refused_and_leaves_nothing(site, monkeypatch, padding_bytes):
    receive(site, small_film())
    failures = [OSError(errno.EIO, "reported once")]

    def sync(_):
        if failures:
            raise failures.pop()

    monkeypatch.setattr(os, "fsync", sync)
    film = small_film()
    film.PixelData += bytes(padding_bytes)
    with pytest.raises(ObjectRefusedError, match="disk cannot be written"):
        receive(site, film)
    assert len(rows(site, Instance)) == len(list(site.images.root.rglob("*.dcm"))) == 1
