"""/api/v1/trials: analyse uploaded images. Nothing is stored, and nothing is sent."""

import asyncio
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, status
from starlette.datastructures import UploadFile

from condyle.api import trial_process
from condyle.api.access import Caller, Staff, TheSite, audit
from condyle.api.shapes import Line, found
from condyle.api.trial_process import Order, Trial
from condyle.site import Site
from condyle_models.registry import PIPELINES

router = APIRouter(tags=["results"])

AT_ONCE = 2
_MOST_FILES = 500
_FILES = {"type": "array", "items": {"type": "string", "format": "binary"}}
_BODY = {"multipart/form-data": {"schema": {"type": "object", "properties": {"files": _FILES}}}}


class Bench:
    """Where trials run, a few at a time. Replicas share the folder."""

    def __init__(self, site: Site) -> None:
        self.places = threading.BoundedSemaphore(AT_ONCE)
        self.folder = site.settings.data_dir.absolute() / "trials"
        self.folder.mkdir(mode=0o700, exist_ok=True)
        self._longest_s = 2 * site.settings.analysis.timeout_s
        self.clear()

    def clear(self) -> None:
        """Remove the uploads that a crash left behind."""
        for left in self.folder.iterdir():
            with suppress(FileNotFoundError):
                if time.time() - left.stat().st_mtime > self._longest_s:
                    shutil.rmtree(left)


@router.post("/trials", openapi_extra={"requestBody": {"required": True, "content": _BODY}})
async def try_images(
    request: Request,
    site: TheSite,
    caller: Staff,
    pipeline: Line | None = None,
    one_stem: bool = False,
) -> Trial:
    """Send DICOM, PNG or JPEG files as `files`. Their pixels choose the pipeline, unless told.

    With `one_stem`, the PNG and JPEG files are views of one stem's taper, and get one result.
    """
    if pipeline:
        found(PIPELINES.get(pipeline), "pipeline")
    _check_size(request, site)
    bench: Bench = request.app.state.bench
    if not bench.places.acquire(blocking=False):
        raise HTTPException(
            status.HTTP_429_TOO_MANY_REQUESTS,
            "other images are being tried: try again in a moment",
            {"Retry-After": "5"},
        )
    try:
        async with request.form(max_files=_MOST_FILES, max_fields=10) as form:
            uploads = [part for part in form.getlist("files") if isinstance(part, UploadFile)]
            if not uploads:
                raise HTTPException(
                    status.HTTP_400_BAD_REQUEST, "send at least one file as `files`"
                )
            return await asyncio.to_thread(_try, site, caller, bench, uploads, pipeline, one_stem)
    finally:
        bench.places.release()


def _check_size(request: Request, site: Site) -> None:
    length, limit_mb = request.headers.get("Content-Length"), site.settings.access.upload_mb
    if length is None or "Transfer-Encoding" in request.headers:
        raise HTTPException(status.HTTP_411_LENGTH_REQUIRED, "an upload needs a Content-Length")
    if int(length) > limit_mb << 20:
        raise HTTPException(413, f"the upload is larger than {limit_mb} MB")
    if site.images.free_bytes() - int(length) < site.settings.limits.min_free_mb << 20:
        raise HTTPException(status.HTTP_507_INSUFFICIENT_STORAGE, "the disk is nearly full")


def _try(
    site: Site,
    caller: Caller,
    bench: Bench,
    uploads: list[UploadFile],
    pipeline: str | None,
    one_stem: bool,
) -> Trial:
    audit(site, caller, "try images", f"{len(uploads)} uploaded")
    bench.clear()
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        names = {}
        for number, upload in enumerate(uploads):
            path = Path(folder, str(number))
            with path.open("wb") as file:
                shutil.copyfileobj(upload.file, file)
            names[path] = upload.filename or ""
        program = f"from {trial_process.__name__} import main; main()"
        try:
            child = subprocess.run(
                [sys.executable, "-P", "-c", program],
                input=pickle.dumps(Order(site.settings, names, pipeline, one_stem)),
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,  # A decoder's warnings quote the header.
                timeout=site.settings.analysis.timeout_s,
                check=True,
            )
        except subprocess.TimeoutExpired as error:
            raise HTTPException(400, f"the analysis took over {error.timeout:.0f} s") from error
        except subprocess.CalledProcessError as error:
            raise HTTPException(
                400, "the analysis stopped on these files: `condyle analyze` shows why"
            ) from error
    return Trial.model_validate_json(child.stdout)
