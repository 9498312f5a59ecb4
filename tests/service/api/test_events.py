"""The event stream, from a real server."""

import json
from contextlib import contextmanager

import httpx
import pytest

from condyle.api import events
from condyle.api.server import http_server
from condyle.bell import Topic
from condyle.cli.showcase import free_port
from tests.support.sites import finding, receive, record, small_film


@pytest.fixture
def api(api_with, monkeypatch):
    monkeypatch.setattr(events, "_HEARTBEAT_S", 0.1)
    api = api_with(http={"port": free_port()})
    with http_server(api.app, api.site.settings.http):
        yield api


@contextmanager
def listen(api, token, **query):
    url, headers = (
        f"{api.site.settings.http.url}/api/v1/events",
        {"Authorization": f"Bearer {token}"},
    )
    with httpx.stream(
        "GET", url, params=query, headers=headers, timeout=60, trust_env=False
    ) as got:
        lines = got.raise_for_status().iter_lines()
        next(lines)
        bounded = (line for line, _ in zip(lines, range(2000), strict=False))
        yield (json.loads(line[5:]) for line in bounded if line.startswith("data:"))


def announce(api, room, **attributes):
    result = record(api.site, small_film(**attributes), finding("implant", "Depuy"), sender=room)
    api.site.bell.ring(Topic.RESULTS)
    return result.id


def test_a_screen_hears_its_own_room_only_and_catches_up(api):
    token = api.token("radiographer", "ROOM1")
    with listen(api, token, room="ROOM2") as heard:
        announce(api, "ROOM2")
        announce(api, "ROOM1", StudyDate="20010101")
        first = announce(api, "ROOM1")
        assert next(heard)["id"] == first
    announce(api, "ROOM2")
    missed = announce(api, "ROOM1")
    with listen(api, token, after=first) as heard:
        assert next(heard)["id"] == missed


def test_the_pulse_tells_of_an_image_in_hand_and_of_a_study_in_doubt(api):
    with listen(api, api.token("radiographer", "ROOM1"), screen=True) as heard:
        for room in ("ROOM2", "ROOM1"):
            receive(api.site, small_film(), room)
        assert next(pulse for pulse in heard if pulse["analysing"])["analysing"] == ["ROOM1"]
        api.post("/studies/2/hold", reason="in doubt")
        assert next(pulse for pulse in heard if pulse["doubted"])["doubted"] == [2]


def test_revoking_a_token_ends_its_stream(api):
    with listen(api, api.token("radiographer"), screen=True) as heard:
        api.admin.delete("/api/v1/tokens/2").raise_for_status()
        assert len(list(heard)) < 100
