import base64
import json
import threading

import pytest
from pydantic import SecretStr

from condyle.bell import Topic
from condyle.broker import RedisBell
from condyle.cli.checks import _broker
from condyle.settings import Settings
from condyle.store.tables import Queue
from condyle_models.errors import CondyleError
from condyle_workers import publisher
from condyle_workers.celery_app import BACKGROUND, LIVE, celery_app, list_name
from tests.support.programs import eventually
from tests.support.sites import open_site, receive, small_film


@pytest.fixture
def site(tmp_path, postgres, redis):
    return open_site(tmp_path, broker_url=redis.url, database_url=postgres.new_database())


def publish(site):
    """Each call stands for another service."""
    publisher.Publication(site, Queue.RADIOGRAPH)()


def waiting(redis, priority=LIVE):
    messages = reversed(redis.client.lrange(list_name(Queue.RADIOGRAPH, priority), 0, -1))
    return [json.loads(base64.b64decode(json.loads(one)["body"]))[0][0] for one in messages]


def test_a_ring_reaches_other_processes_and_outlasts_redis(redis):
    ringer, listener = (RedisBell(SecretStr(redis.url)) for _ in range(2))
    heard, heard_here = threading.Event(), threading.Event()
    with ringer, listener:
        for _ in range(2):
            eventually(lambda: ringer.connected and listener.connected)
            eventually(lambda: redis.client.pubsub_numsub("condyle.bell")[0][1] == 2)
            listener.listen(Topic.RESULTS, heard.set)
            heard.clear()
            ringer.ring(Topic.RESULTS)
            assert heard.wait(30)

            redis.__exit__()
            eventually(lambda: not (ringer.connected or listener.connected))
            ringer.listen(Topic.JOBS, heard_here.set)
            ringer.ring(Topic.JOBS)
            assert heard_here.is_set()
            redis.__enter__()


def test_several_services_send_a_job_once_and_the_archive_waits_apart(site, redis):
    receive(site, small_film(StudyDate="20010101"))
    receive(site, small_film())
    publish(site)
    publish(site)
    assert (waiting(redis), waiting(redis, BACKGROUND)) == ([2], [1])


def test_receiving_goes_on_without_redis_and_an_empty_one_is_filled_again(site, redis):
    receive(site, small_film())
    publish(site)
    redis.__exit__()
    receive(site, small_film())
    publish(site)
    redis.__enter__()
    publish(site)
    assert waiting(redis) == [1, 2]


def test_a_message_that_is_lost_is_sent_again(site, redis, monkeypatch):
    monkeypatch.setattr(publisher, "STALLED_AFTER_S", 1)
    receive(site, small_film())
    turn = publisher.Publication(site, Queue.RADIOGRAPH)
    turn()
    assert redis.client.delete(list_name(Queue.RADIOGRAPH, LIVE))
    assert eventually(lambda: turn() or waiting(redis)) == [1]


def test_a_backlog_stays_in_the_database_and_a_live_film_passes_it(site, redis, monkeypatch):
    monkeypatch.setattr(publisher, "WINDOW", 2)
    for _ in range(4):
        receive(site, small_film(StudyDate="20010101"))
        publish(site)
    receive(site, small_film())
    publish(site)
    assert (waiting(redis), waiting(redis, BACKGROUND)) == ([5], [1, 2])


def test_the_certificate_of_a_tls_broker_is_checked():
    with celery_app(SecretStr("rediss://127.0.0.1/0")).connection_for_write() as unopened:
        assert unopened.ssl["ssl_cert_reqs"].name == "CERT_REQUIRED"


def test_the_doctor_asks_the_broker(site, redis):
    assert _broker(site.settings) == "Redis answers"
    redis.__exit__()
    with pytest.raises(CondyleError, match="Redis does not answer"):
        _broker(site.settings)


@pytest.mark.parametrize(
    ("url", "cause"), [("amqp://:hunter2@h", "redis://"), ("redis://:hunter2@h", "postgresql://")]
)
def test_half_a_scaled_form_is_refused_without_showing_the_password(monkeypatch, url, cause):
    monkeypatch.setenv("CONDYLE_BROKER_URL", url)
    with pytest.raises(CondyleError, match=cause) as refusal:
        Settings.load(None)
    assert "hunter2" not in str(refusal.value)
