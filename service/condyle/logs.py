"""JSON logs that carry no patient data.

Libraries quote headers in their warnings and errors, so their words are never logged: only who
spoke, and for an exception its type and where it was raised. A study is named by its row's id.
"""

import logging
import sys
import threading
import traceback
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import structlog
from structlog.typing import EventDict

log: structlog.typing.FilteringBoundLogger = structlog.get_logger()


def configure_logs(level: int = logging.INFO) -> None:
    warnings.simplefilter("ignore")
    logging.basicConfig(handlers=[_LibraryHandler(logging.ERROR)], force=True)
    threading.excepthook = lambda crash: log.error("thread_crashed", exc_info=crash.exc_value)
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso"),
            _without_exception_text,
            structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _Writer(),
    )


def _without_exception_text(_logger: Any, _method: str, event: EventDict) -> EventDict:
    error = event.pop("exc_info", None)
    error = sys.exception() if error is True else error
    if error:
        frames = traceback.extract_tb(error.__traceback__)[-8:]
        event["error"] = type(error).__name__
        event["trace"] = [f"{Path(f.filename).name}:{f.lineno} {f.name}" for f in frames]
    return event


class _Writer:
    """A log on a full disk loses its lines, and must not stop the work that they describe."""

    def write(self, line: str) -> None:
        with suppress(OSError):
            sys.stderr.write(line + "\n")
            sys.stderr.flush()

    debug = info = warning = error = exception = critical = write


class _LibraryHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # What goes wrong with a DICOM peer or object is reported where Condyle handles it.
        if not record.name.startswith(("pydicom", "pynetdicom")):
            error = record.exc_info[1] if record.exc_info else None
            log.error("library_error", logger=record.name, line=record.lineno, exc_info=error)
