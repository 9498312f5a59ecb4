"""The one function that runs a job, whichever dispatcher calls it."""

import time
from datetime import timedelta
from uuid import UUID, uuid4

from sqlalchemy.exc import SQLAlchemyError

from condyle.logs import log
from condyle.site import Site
from condyle.store import jobs
from condyle.store.models import ModelFolder
from condyle.store.opinions import ask_for_opinions
from condyle.store.tables import JobState, StudyState
from condyle_models.analyzer import Analyzer
from condyle_workers.outcome import Outcome
from condyle_workers.task import Conclusion
from condyle_workers.tasks import TASKS


def run_job(
    site: Site, analyzer: Analyzer, job_id: int, lease: UUID | None = None
) -> Outcome | None:
    """Claim, analyse and record. None if the job was not this worker's to run or to finish."""
    started, limits, lease = time.monotonic(), site.settings.analysis, lease or uuid4()
    with site.database.write() as session:
        claimed = jobs.find(session, job_id)
        if claimed is None:
            return None
        waited_s = (site.now() - claimed.due_at).total_seconds()
        if not jobs.claim(claimed, site.now(), lease, timedelta(seconds=limits.timeout_s)):
            return None
        task = TASKS[claimed.kind](site, session, claimed)

    def conclude(conclusion: Conclusion, state: JobState, note: str | None) -> Outcome | None:
        with site.database.write() as session:
            job = jobs.still_held(session, job_id, lease)
            if job is None:
                return None
            if job.study.state is not StudyState.OPEN:
                jobs.retry(job, site.now())
                return None
            jobs.finish(job, state, site.now(), note)
            results = conclusion(session, job)
            ask_for_opinions(session, results, ModelFolder(site.settings.data_dir))
        for result in results:
            log.info("result", study=result.study_id, result=result.id, status=result.status)
        findings = tuple(result.finding for result in results)
        return Outcome(state, waited_s, time.monotonic() - started, findings)

    if claimed.attempts > limits.attempts:
        cause = claimed.note or "the worker stopped"
        reason = f"the analysis failed {limits.attempts} times: {cause}"
        return conclude(task.give_up(reason), JobState.FAILED, reason)
    try:
        return conclude(task.perform(analyzer), JobState.DONE, None)
    except Exception as error:  # noqa: BLE001  Whatever an image provokes costs only its attempt.
        log.exception("attempt_failed", study=claimed.study_id, job=job_id)
        with site.database.write() as session:
            if job := jobs.still_held(session, job_id, lease):
                jobs.put_back(job, site.now(), type(error).__name__)
                if isinstance(error, SQLAlchemyError):  # The image is not to blame.
                    job.attempts -= 1
                    job.due_at += timedelta(seconds=1)
        return Outcome(JobState.WAITING, waited_s, time.monotonic() - started)
