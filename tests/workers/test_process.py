import os

import psutil

from condyle.store.tables import Instance, Job, JobState, Queue, Result
from condyle_workers.process import WorkerProcess
from tests.support.sites import open_site, receive, rows, small_film


def children():
    return [child for child in psutil.Process().children() if "spawn_main" in str(child.cmdline())]


def test_an_image_that_hangs_its_worker_fails_and_the_next_is_analysed(tmp_path):
    site = open_site(tmp_path, analysis={"attempts": 1, "timeout_s": 5})
    for _ in range(2):
        receive(site, small_film())
    poisoned = site.images.path(rows(site, Instance)[0].file)
    poisoned.unlink()
    os.mkfifo(poisoned)  # Reading it blocks for ever.
    with WorkerProcess(site, Queue.RADIOGRAPH) as worker:
        for job_id in (1, 1, 2):
            assert worker.run(job_id)
    assert [job.state for job in rows(site, Job)] == [JobState.FAILED, JobState.DONE]
    assert "took too long" in rows(site, Result)[0].finding.reason
    assert children() == []


def test_a_worker_that_was_killed_is_replaced(site):
    receive(site, small_film())
    with WorkerProcess(site, Queue.RADIOGRAPH) as worker:
        assert worker.ready()
        (child,) = children()
        child.kill()
        for _ in range(2):
            worker.run(1)
    assert rows(site, Job)[0].state is JobState.DONE
