"""/api/v1/events: each live result as a server-sent event, the moment it is written."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request
from fastapi.responses import StreamingResponse

from condyle.api.access import TheCaller, TheSecrets, TheSite, audit, recognise
from condyle.api.feed import Alert, Feed, Rooms
from condyle.api.shapes import Line

router = APIRouter(tags=["results"])

_HEARTBEAT_S = 5


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


@router.get("/events", response_class=EventStream)
def stream_events(
    request: Request,
    site: TheSite,
    caller: TheCaller,
    secrets: TheSecrets,
    room: Annotated[Line | None, Query(description="Only what this AE title sent.")] = None,
    screen: Annotated[bool, Query(description="Add the `pulse` events of a room screen.")] = False,
    after: Annotated[int | None, Query(ge=0, lt=2**31, description="A result's id.")] = None,
    last_event_id: Annotated[int | None, Header(ge=0, lt=2**31)] = None,
) -> EventStream:
    """Each `result` event holds a result. After `Last-Event-ID` or `after`, the missed go first."""
    feed: Feed = request.app.state.feed
    watched = caller.room or room
    audit(site, caller, "watch results", watched or "all rooms")

    def event(news: Alert | Rooms) -> str:
        if isinstance(news, Alert):
            text = f"event: result\nid: {news.result_id}\ndata: {news.json}\n\n"
            return text if watched in (None, news.room) else ""
        return _pulse(news, watched, site.now().isoformat()) if screen else ""

    async def stream(sent_id: int) -> AsyncIterator[str]:
        with feed.subscribe() as queue:
            rooms = feed.rooms
            yield f"retry: 1000\nid: {sent_id}\n\n"
            while missed := await feed.since(sent_id):
                sent_id = missed[-1].result_id
                yield "".join(map(event, missed))
            yield event(rooms)
            beat_at = time.monotonic() + _HEARTBEAT_S
            # A client that has fallen behind reconnects, and catches up.
            while not (queue.full() or feed.closed):
                if time.monotonic() >= beat_at:
                    if not await asyncio.to_thread(recognise, site, secrets, active=screen):
                        return
                    beat_at = time.monotonic() + _HEARTBEAT_S
                    yield event(rooms) or ": alive\n\n"
                try:
                    async with asyncio.timeout(beat_at - time.monotonic()):
                        news = await queue.get()
                except TimeoutError:
                    continue
                if isinstance(news, Rooms):
                    rooms = news
                elif news is None or news.result_id <= sent_id:
                    continue
                if text := event(news):
                    yield text

    seen_id = after if last_event_id is None else last_event_id
    start = feed.newest_id if seen_id is None else min(seen_id, feed.newest_id)
    return EventStream(stream(start), headers={"X-Accel-Buffering": "no"})


def _pulse(rooms: Rooms, watched: str | None, now: str) -> str:
    analysing = sorted(room for room in rooms.analysing if watched in (None, room))
    data = {"now": now, "analysing": analysing, "doubted": rooms.doubted}
    return f"event: pulse\ndata: {json.dumps(data)}\n\n"
