import pytest
from pydicom import uid

from condyle.modality.exposure import Examination
from condyle.store import studies
from condyle.store.results import Draft, Recorder
from condyle.store.tables import Delivery, DeliveryState, Result, Study
from condyle_models.finding import Finding
from tests.support.sites import finding, open_site, pacs_at, receive, record, rows, small_film


@pytest.fixture
def site(tmp_path):
    return open_site(tmp_path, destinations=[pacs_at(1)])


def pending(site):
    return [(d.result_id, d.part) for d in rows(site, Delivery, state=DeliveryState.PENDING)]


def slices(site, examination, count):
    films = (small_film(examination, SOPClassUID=uid.MRImageStorage) for _ in range(count))
    return tuple(receive(site, film).instance.id for film in films)


def record_mr(site, *drafts):
    with site.database.write() as session:
        return Recorder(session, session.get(Study, 1), site.settings, site.now()).mr_study(drafts)


def test_an_abstention_is_reported_too(site):
    result = record(site, small_film(), finding("implant", None))
    assert pending(site) == [(result.id, "sr"), (result.id, "key_image")]


def test_a_knee_key_image_stays_in_the_room(site):
    result = record(site, small_film(), finding("knee", "reject"))
    assert pending(site) == [(result.id, "sr")]


def test_nothing_leaves_without_a_live_models_finding(site):
    record(site, small_film(), Finding.not_applicable("a chest"))
    record(site, small_film(), Finding.failed("corrupt"))
    record(site, small_film(), finding("knee", None), shadow=finding("knee", "reject"))
    assert pending(site) == []


def test_a_destination_gets_only_its_pipelines_and_senders(tmp_path):
    site = open_site(tmp_path, destinations=[pacs_at(1, pipelines=["knee"], senders=["A"])])
    record(site, small_film(), finding("implant", "Depuy"), sender="A")
    record(site, small_film(), finding("knee", "accept"), sender="B")
    wanted = record(site, small_film(), finding("knee", "accept"), sender="A")
    assert pending(site) == [(wanted.id, "sr")]


def test_repeats_link_to_the_first_try_of_their_own_side(site):
    exam = Examination()
    first = record(site, small_film(exam), finding("knee", "reject"))
    other = record(site, small_film(exam), finding("knee", "accept"), side="right")
    second = record(site, small_film(exam), finding("knee", "reject"))
    third = record(site, small_film(exam), finding("knee", "accept"))
    assert [r.repeat_of_id for r in (other, second, third)] == [None, first.id, first.id]
    assert len(rows(site, Result, superseded=False)) == 4


def test_views_of_one_shoulder_are_fused_and_an_unchanged_answer_is_not_sent_again(site):
    exam = Examination()
    results = [record(site, small_film(exam), finding("implant", "Depuy", 0.999)) for _ in range(3)]
    assert [r.id for r in rows(site, Result, superseded=False)] == [results[-1].id]
    assert (results[-1].label, len(results[-1].sources)) == ("Depuy", 3)
    assert {result_id for result_id, _ in pending(site)} == {results[0].id}


@pytest.mark.parametrize("sides", [("left", "right"), (None, None)])
def test_shoulders_that_may_differ_are_never_fused(site, sides):
    exam = Examination()
    for side in sides:
        record(site, small_film(exam), finding("implant", "Depuy"), side=side)
    assert len(rows(site, Result, superseded=False)) == 2


def test_late_slices_that_change_a_grade_revise_it_and_stop_the_old_reports(site):
    ids = slices(site, Examination(), 3)
    (first,) = record_mr(site, Draft(finding("acl", "normal"), ids[:2]))
    (second,) = record_mr(site, Draft(finding("acl", "complete"), ids))
    assert (second.predecessor_id, second.revision) == (first.id, 2)
    assert {result_id for result_id, _ in pending(site)} == {second.id}
    assert record_mr(site, Draft(finding("acl", "complete"), ids)) == []


def test_a_better_series_takes_over_the_grade(site):
    poor, good = slices(site, Examination(), 2)
    (first,) = record_mr(site, Draft(finding("acl", "normal"), (poor,)))
    chosen, passed_over = record_mr(
        site,
        Draft(Finding.not_applicable("a better series came"), (poor,)),
        Draft(finding("acl", "normal"), (good,)),
    )
    assert (chosen.predecessor_id, chosen.reported) == (first.id, False)
    assert (passed_over.pipeline, passed_over.reported) == (None, False)


def test_a_reported_grade_that_no_longer_holds_is_taken_back(site):
    ids = slices(site, Examination(), 2)
    record_mr(site, Draft(finding("acl", "normal"), ids[:1]))
    (second,) = record_mr(site, Draft(Finding.not_applicable("not a knee"), ids))
    assert (second.pipeline, second.label, second.reported) == ("acl", None, True)


def test_withdrawal_stops_what_is_pending_and_lists_what_has_left(site):
    record(site, small_film(), finding("implant", "Depuy"))
    with site.database.write() as session:
        sent = session.get(Delivery, 1)
        sent.state, sent.attempts = DeliveryState.DELIVERED, 1
        assert studies.withdraw(session, session.get(Study, 1), "wrong patient", site.now()) == [
            sent
        ]
    assert pending(site) == []
