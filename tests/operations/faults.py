"""Studies are sent while parts fail. Then the database and the PACS are checked against them.

python -m tests.operations.faults --studies 1000 --faults 50
"""

import argparse
import json
import random
import resource
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path

import psutil
from sqlalchemy import select

from condyle.delivery.peer import Peer
from condyle.modality import sender
from condyle.modality.pacs import SmallPacs
from condyle.store.tables import Delivery, DeliveryState, Instance, Job, Result, Source
from tests.operations.traffic import is_idle, mr_study, shoulder_study
from tests.support.orthanc import Orthanc
from tests.support.programs import eventually
from tests.support.servers import Postgres, Redis
from tests.support.service import ScaledService, Service
from tests.support.sites import rows

_EVERY_NTH_IS_MR = 25
_PACE_S = 0.04  # Between studies, so that a fault strikes while some are still to come.


class FullPacs(SmallPacs):
    def store(self, event):
        return 0xA700


class Hospital:
    """An installation and its PACS. Each fault is a context, and is mended as that ends."""

    def __init__(self, folder, postgres=None):
        self._postgres, self.pacs = postgres, Orthanc(folder / "orthanc")
        settings = {"test_mode": True, "destinations": [self.pacs.destination]}
        self.faults = [self.killed_service, self.killed_child, self.full_disk]
        self.faults += [self.pacs_down, self.pacs_refusing]
        self._peers = [self.pacs]
        if postgres:
            self._redis = Redis()
            urls = {"broker_url": self._redis.url, "database_url": postgres.new_database()}
            self.service = ScaledService(folder, **urls, **settings)
            replica = self.service.add_replica()
            self._listeners = {self.service.port: self.service.parts[0], replica.port: replica}
            self.faults += [self.killed_worker, self.wiped_redis, self.crashed_postgres]
            self._peers.append(self._redis)
        else:
            self.service = Service(folder, **settings)
            self._listeners = {self.service.port: self.service.parts[0]}
        self.port, self.resent = self.service.port, 0
        self._closed = threading.Event()

    def __enter__(self):
        with ExitStack() as stack:
            for part in (*self._peers, self.service):
                stack.enter_context(part)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._stack.close()

    def send(self, studies):
        """As a modality does: each image until it is acknowledged, to whichever listener is up."""
        for images in studies:
            self._closed.wait(_PACE_S)
            while images and not self._closed.is_set():
                peer = Peer(host="127.0.0.1", port=self.port, ae_title="CONDYLE")
                images = [image for image, error in sender.send(images, peer, "ROOM1") if error]
                if images:
                    self.resent += len(images)
                    self.port = next((p for p in self._listeners if p != self.port), self.port)
                    self._closed.wait(0.3)

    def killed_service(self):
        """The listener that is in use, with its API, couriers and publishers."""
        return self._killed(self._listeners[self.port])

    def killed_worker(self):
        """With its children, as when its host fails."""
        return self._killed(self.service.worker, children=True)

    @contextmanager
    def _killed(self, part, children=False):
        orphans = psutil.Process(part.process.pid).children() if children else []
        part.kill()
        _kill(orphans)
        yield
        part.start()
        eventually(part.ready, 300)

    @contextmanager
    def killed_child(self):
        _kill(process for process in self._processes() if "spawn_main" in str(process.cmdline()))
        yield

    @contextmanager
    def full_disk(self):
        """Every write past a file's first kilobyte fails, in the log and in SQLite too."""
        self._limit_files(1024)
        yield
        self._limit_files(resource.RLIM_INFINITY)

    def _limit_files(self, size_bytes):
        for process in self._processes():
            process.rlimit(resource.RLIMIT_FSIZE, (size_bytes, resource.RLIM_INFINITY))

    def pacs_down(self):
        return _away(self.pacs)

    @contextmanager
    def pacs_refusing(self):
        """Orthanc cannot be told to refuse, so a stand-in takes its port."""
        with _away(self.pacs), FullPacs(self.pacs.port):
            yield

    def wiped_redis(self):
        return _away(self._redis)

    @contextmanager
    def crashed_postgres(self):
        self._postgres.crash()
        try:
            yield
        finally:
            self._postgres.start()

    def _processes(self):
        parents = [psutil.Process(part.process.pid) for part in self.service.parts]
        family = [one for parent in parents for one in (parent, *parent.children())]
        return [process for process in family if process.status() != psutil.STATUS_ZOMBIE]


def _kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@contextmanager
def _away(peer):
    peer.__exit__()
    yield
    peer.__enter__()


def run(folder, postgres, studies, faults, seed=0):
    """Raises unless nothing was lost or doubled. Gives counts that show what the faults hit."""
    rng, sent, injected = random.Random(seed), [], Counter()
    with ThreadPoolExecutor(1) as modality, Hospital(folder, postgres) as hospital:
        site = hospital.service.site
        plan = list(islice(cycle(hospital.faults), faults))
        rng.shuffle(plan)
        for number, fault in enumerate(plan):
            numbers = range(studies * number // faults, studies * (number + 1) // faults)
            batch = [shoulder_study() if n % _EVERY_NTH_IS_MR else mr_study() for n in numbers]
            sent += [(one[0].StudyInstanceUID, [i.SOPInstanceUID for i in one]) for one in batch]
            sending = modality.submit(hospital.send, batch)
            time.sleep(rng.uniform(0, 0.75 * _PACE_S * len(batch)))
            with fault():
                time.sleep(rng.uniform(0.5, 2))
            sending.result(300)
            injected[fault.__name__] += 1
            print(f"{time.strftime('%X')} {len(sent)} studies, {fault.__name__}", flush=True)
        eventually(lambda: time.sleep(0.5) or is_idle(site), 120 + studies)
        _check_results(site, sent)
        return {
            "studies": len(sent),
            "images": sum(len(uids) for _, uids in sent),
            "objects_in_pacs": _check_pacs(site, hospital.pacs, sent),
            "faults": dict(injected),
            "images_sent_again": hospital.resent,
            "jobs_started_again": sum(job.attempts > 1 for job in rows(site, Job)),
            "deliveries_tried_again": sum(one.attempts > 1 for one in rows(site, Delivery)),
        }


def _check_results(site, sent):
    current = (
        select(Instance.sop_uid, Result.finding)
        .select_from(Instance)
        .join(Source)
        .join(Result, Result.id == Source.result_id)
    )
    with site.database.read() as session:
        found = session.execute(current.filter_by(superseded=False)).all()
    assert sorted(uid for uid, _ in found) == sorted(uid for _, uids in sent for uid in uids)
    unjudged = {one.reason for _, one in found if one.status not in ("ok", "abstained")}
    assert not unjudged, unjudged
    for instance in rows(site, Instance):
        assert site.images.path(instance.file).stat().st_size == instance.size_bytes


def _check_pacs(site, pacs, sent):
    """A series cut short by a fault may be reported, and then revised. A film is reported once."""
    total = 0
    with site.database.read() as session:
        by_study = {}
        for delivery in session.scalars(select(Delivery).order_by(Delivery.id)):
            by_study.setdefault(delivery.result.study.uid, []).append(delivery)
        for study_uid, image_uids in sent:
            deliveries = by_study[study_uid]
            assert [one.state for one in deliveries[-2:]] == [DeliveryState.DELIVERED] * 2
            assert len(deliveries) == 2 or len(image_uids) > 1
            objects = pacs.objects(study_uid)
            reports = Counter(one.Modality == "SR" for one in objects)
            assert min(reports[True], reports[False]) >= 1
            assert max(reports.values()) <= len(deliveries) // 2
            assert sum("REVISED" not in one.SeriesDescription for one in objects) <= 2
            total += len(objects)
    return total


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--embedded", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        server = None if options.embedded else stack.enter_context(Postgres())
        scratch = Path(tempfile.mkdtemp(prefix="condyle-faults-"))
        print(f"Logs and data are in {scratch}")
        print(json.dumps(run(scratch, server, options.studies, options.faults, options.seed)))
