from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import func, select, update

from condyle import retention
from condyle.modality.exposure import Examination
from condyle.store import studies
from condyle.store.feedback import Feedback
from condyle.store.tables import Delivery, Instance, Job, Picture, Result, Study
from tests.support.sites import finding, pacs_at, receive, record, rows, small_film

PACS = [pacs_at(104)]


def after(site, days):
    return replace(site, now=lambda: site.now() + timedelta(days=days))


def finished(site, film=None):
    """A study that has been analysed and delivered."""
    found = finding("implant", "Depuy")
    result = record(site, film or small_film(), found, picture=b"jpeg")
    with site.database.write() as session:
        session.execute(update(Job).filter_by(study_id=result.study_id).values(state="done"))
        session.execute(update(Delivery).filter_by(result_id=result.id).values(state="delivered"))
    return result


def kept(site):
    """The files on disk, and the pictures in the database."""
    with site.database.read() as session:
        pictures = session.scalar(select(func.count()).select_from(Picture))
    return len(list(site.images.root.rglob("*.dcm"))), pictures


def test_images_go_after_thirty_days_and_a_resend_is_still_known(new_site):
    site, film = new_site(destinations=PACS), small_film()
    finished(site, film)
    retention.sweep(after(site, 29))
    assert kept(site) == (1, 1)
    retention.sweep(after(site, 32))
    assert kept(site) == (0, 0)
    assert site.images.days() == []
    assert receive(site, film).outcome == "duplicate"
    assert len(rows(site, Result)) == 1


def test_what_is_still_needed_is_never_removed(new_site):
    site = new_site(destinations=PACS, retention={"records_days": 60})
    *needed, _ = results = [finished(site) for _ in range(8)]
    with site.database.write() as session:
        for result, state in zip(results, ("waiting", "running", "failed"), strict=False):
            session.execute(update(Job).filter_by(study_id=result.study_id).values(state=state))
        for result, state in zip(results[3:], ("pending", "failed"), strict=False):
            session.execute(update(Delivery).filter_by(result_id=result.id).values(state=state))
        studies.hold(session.get(Study, results[5].study_id), "in doubt")
        said = {"actor": "a", "role": "radiologist", "reply": "agreed", "at": site.now()}
        session.add(Feedback(result_id=results[6].id, **said))
    retention.sweep(after(site, 1000))
    assert kept(site) == (7, 7)
    assert [study.id for study in rows(site, Study)] == [result.study_id for result in needed]


def test_a_study_is_kept_whole_from_its_last_image(new_site):
    site, examination = new_site(), Examination()
    finished(site, small_film(examination))
    finished(after(site, 20), small_film(examination, seed=1))
    retention.sweep(after(site, 40))
    assert kept(site) == (2, 2)


def test_a_long_backlog_is_removed_batch_by_batch(new_site, monkeypatch):
    monkeypatch.setattr(retention, "_BATCH", 2)
    site = new_site()
    for _ in range(3):
        finished(site)
    assert [retention.sweep(after(site, 32)) for _ in range(2)] == [True, False]
    assert kept(site) == (0, 0)


@pytest.mark.parametrize(("days", "stays"), [(1, True), (32, False)])
def test_a_file_that_no_row_names_goes_in_time(site, days, stays):
    receive(site, small_film())
    orphan = site.images.path(site.images.new_name(site.now()))
    orphan.write_bytes(b"half an image")
    retention.sweep(after(site, days))
    assert orphan.exists() == stays
    assert site.images.path(rows(site, Instance)[0].file).exists()


def test_the_wrong_database_removes_nothing(new_site):
    site = new_site()
    receive(site, small_film())
    retention.sweep(after(replace(site, database=new_site().database), 1000))
    assert kept(site) == (1, 0)
