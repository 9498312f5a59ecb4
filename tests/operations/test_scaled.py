"""What only the scaled form has. The end-to-end tests cover what it shares with the other."""

import time
from contextlib import contextmanager

import httpx
import psutil
import pytest

from condyle.store.tables import Job, JobState, Queue, Result
from condyle_workers.celery_app import TASK, celery_app, queue_name
from tests.operations.traffic import mr_study, shoulder_study
from tests.support.programs import eventually
from tests.support.servers import Redis
from tests.support.service import ScaledService
from tests.support.sites import rows

CELERY_START_LIMIT_S = 4


@pytest.fixture(scope="module")
def service(tmp_path_factory, postgres):
    with Redis() as redis:
        urls = {"broker_url": redis.url, "database_url": postgres.new_database()}
        service = ScaledService(tmp_path_factory.mktemp("scaled"), test_mode=True, **urls)
        service.replica = service.add_replica()
        with service:
            yield service


def children(service):
    family = psutil.Process(service.worker.process.pid).children()
    alive = [one for one in family if one.status() != psutil.STATUS_ZOMBIE]
    return sorted((one for one in alive if "spawn_main" in str(one.cmdline())), key=niceness)


def niceness(process):
    """The MR child is the nicer one, and comes last."""
    return process.nice()


@contextmanager
def frozen(process):
    process.suspend()
    try:
        yield
    finally:
        process.resume()


def test_a_film_sent_to_one_service_alerts_on_another_while_mr_is_stuck(service):
    elsewhere = httpx.Client(
        base_url=service.replica.url, headers=service.http.headers, timeout=90, trust_env=False
    )
    series, (film,) = mr_study(), shoulder_study()
    with frozen(children(service)[-1]), service.events(elsewhere) as events:
        service.send(*series, *mr_study())
        eventually(lambda: min(j.due_at for j in rows(service.site, Job)) < service.site.now())
        service.send(film)
        assert next(events)["source"] == film.SOPInstanceUID
    eventually(lambda: service.results(series[0].StudyInstanceUID))


def test_a_task_that_is_delivered_again_does_nothing(service):
    first, second = shoulder_study() + shoulder_study()
    service.send(first)
    job = rows(service.site, Job)[-1]
    with celery_app(service.site.settings.broker_url) as app:
        for _ in range(3):
            app.send_task(TASK, [job.id], queue=queue_name(Queue.RADIOGRAPH))
    service.send(second)
    service.result_of(second)
    assert len(rows(service.site, Result, study_id=job.study_id)) == 1
    assert rows(service.site, Job, id=job.id)[0].attempts == 1


def test_models_may_take_longer_to_load_than_celery_would_wait(service):
    dead, mr_child = children(service)
    dead.kill()
    (loading,) = eventually(lambda: set(children(service)) - {dead, mr_child})
    with frozen(loading):
        service.send(film := shoulder_study()[0])
        time.sleep(CELERY_START_LIMIT_S + 1)
        assert service.worker.get("/readyz").json()["problems"] == [
            "radiograph worker: loading its models"
        ]
    assert service.result_of(film)["pipeline"] == "implant"
    assert loading in children(service)


def test_a_worker_that_is_stopped_finishes_its_job_first(service):
    family = children(service)
    service.send(*mr_study())
    eventually(lambda: rows(service.site, Job)[-1].state is not JobState.WAITING)
    with frozen(family[-1]):
        service.worker.process.terminate()
        eventually(lambda: '"stopping"' in service.log.read_text())
    assert service.worker.process.wait(60) == 0
    job = rows(service.site, Job)[-1]
    assert (job.state, job.attempts) == (JobState.DONE, 1)
    assert not any(child.is_running() for child in family)
