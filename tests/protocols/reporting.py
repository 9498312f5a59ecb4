"""Reports to send, made without any model."""

from condyle.reports.report import Report
from condyle.store.results import Draft, Recorder
from condyle.store.tables import Study
from tests.support.sites import finding, record, small_film


def report_of(site, pipeline="acl", label="complete", film=None, side="left", **attributes):
    result = record(site, film or small_film(**attributes), finding(pipeline, label), side)
    return gather(site, result)


def gather(site, result):
    with site.database.read() as session:
        return Report.gather(session, site.images, result.id)


def revised(site):
    """A grade, and the report that corrects it."""
    first = report_of(site, "acl", "partial")
    with site.database.write() as session:
        recorder = Recorder(
            session, session.get(Study, first.result.study_id), site.settings, site.now()
        )
        second = recorder.film(
            Draft(finding("acl", "complete"), (first.result.instance_id,), "left")
        )
    return first, gather(site, second)


def deliver(destination, report):
    with destination.connect("CONDYLE") as send:
        for part in destination.parts(report.result.pipeline):
            send(report, part)
