"""/api/v1/events: each live result as a server-sent event, the moment it is written."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Request
from fastapi.responses import StreamingResponse

from condyle.api.access import Credentials, TheCaller, TheSite, audit, identify
from condyle.api.feed import Feed
from condyle.reports.view import ResultView

router = APIRouter()

_HEARTBEAT_S = 5


@router.get("/events", response_class=StreamingResponse)
def stream_events(
    request: Request,
    site: TheSite,
    caller: TheCaller,
    credentials: Credentials,
    last_event_id: Annotated[int | None, Header(ge=0, lt=2**31)] = None,
) -> StreamingResponse:
    """A client that sends `Last-Event-ID` first gets what it missed."""
    feed: Feed = request.app.state.feed
    audit(site, caller, "watch results", caller.room or "")

    def event(view: ResultView) -> str:
        if caller.room not in (None, view.room):
            return ""
        return f"event: result\nid: {view.id}\ndata: {view.model_dump_json()}\n\n"

    async def stream(sent_id: int) -> AsyncIterator[str]:
        with feed.subscribe() as queue:
            yield f"retry: 1000\nid: {sent_id}\n\n"
            while missed := await feed.since(sent_id):
                sent_id = missed[-1].id
                yield "".join(map(event, missed))
            beat_at = time.monotonic() + _HEARTBEAT_S
            while True:
                try:
                    view = await asyncio.wait_for(queue.get(), beat_at - time.monotonic())
                except TimeoutError:
                    try:
                        await asyncio.to_thread(identify, site, credentials)
                    except HTTPException:  # The token has been revoked.
                        return
                    beat_at = time.monotonic() + _HEARTBEAT_S
                    yield ": alive\n\n"
                else:
                    if view.id > sent_id:
                        yield event(view)

    start = feed.newest_id if last_event_id is None else min(last_event_id, feed.newest_id)
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(stream(start), headers=headers, media_type="text/event-stream")
