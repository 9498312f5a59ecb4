from dataclasses import replace
from datetime import timedelta

import pytest
from prometheus_client import CollectorRegistry, generate_latest

from condyle.gauges import Gauges
from condyle.store import studies
from condyle.store.database import Database
from condyle.store.tables import Study
from tests.support.sites import finding, pacs_at, receive, record, small_film


def scrape(site, **later):
    registry = CollectorRegistry()
    registry.register(Gauges(replace(site, now=lambda: site.now() + timedelta(**later))))
    return registry


def test_the_backlogs_and_their_ages(new_site):
    site = new_site(destinations=[pacs_at(104)])
    record(site, small_film(PatientName="SECRET^Sam"), finding("implant", "Depuy"))
    receive(site, small_film(StudyDate="20010101"))
    held = record(site, small_film(), finding("implant", "Depuy"))
    with site.database.write() as session:
        studies.hold(session.get(Study, held.study_id), "in doubt")

    registry = scrape(site, hours=1)
    value, hour = registry.get_sample_value, pytest.approx(3600, abs=60)
    assert value("condyle_jobs", {"queue": "radiograph", "state": "waiting"}) == 2
    assert value("condyle_oldest_job_seconds", {"queue": "radiograph", "priority": "live"}) == hour
    assert value("condyle_oldest_job_seconds", {"queue": "mr", "priority": "live"}) == 0
    assert value("condyle_undelivered", {"destination": "pacs", "state": "pending"}) == 2
    assert value("condyle_oldest_delivery_seconds", {"destination": "pacs"}) == hour
    assert value("condyle_held_studies") == value("condyle_database_up") == 1
    assert b"SECRET" not in generate_latest(registry)


def test_a_room_that_was_busy_a_week_ago_and_is_silent_now(new_site):
    site = new_site()
    receive(site, small_film(), "ROOM9")
    value = scrape(site, weeks=1, hours=1).get_sample_value
    assert value("condyle_sender_studies", {"sender": "ROOM9", "period": "week_before"}) == 1
    assert value("condyle_sender_studies", {"sender": "ROOM9", "period": "latest"}) == 0


def test_a_database_that_is_away_is_a_zero_and_no_failed_scrape(site, tmp_path):
    value = scrape(replace(site, database=Database(tmp_path / "no" / "such"))).get_sample_value
    assert value("condyle_database_up") == 0
    assert value("condyle_disk_free_bytes") > 0
