"""Memory and open files of each process, while one service takes very many images.

python -m tests.operations.soak --images 10000
"""

import argparse
import json
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

from tests.operations.traffic import is_idle, mr_study, shoulder_study
from tests.support.orthanc import Orthanc
from tests.support.programs import eventually
from tests.support.servers import Postgres, Redis
from tests.support.service import ScaledService, Service
from tests.support.sites import small_film

_IMAGES_A_ROUND = 100
_MOST_GROWTH_MB, _MOST_MORE_FILES = 30, 10


def _round():
    """Three MR series of 24 slices, eight films that are reported, and 20 that are not routed."""
    images = [image for _ in range(3) for image in mr_study()]
    images += [shoulder_study()[0] for _ in range(8)]
    return images + [small_film() for _ in range(_IMAGES_A_ROUND - len(images))]


def _measure(service):
    """By process id, so that a process that has been replaced cannot pass for a flat one."""
    parents = [psutil.Process(part.process.pid) for part in service.parts]
    named = [(one.cmdline()[3], one) for one in parents]
    children = [one for parent in parents for one in parent.children()]
    named += [("child", one) for one in children if "spawn_main" in str(one.cmdline())]
    return {
        f"{name} {one.pid}": {
            "rss_mb": one.memory_info().rss >> 20,
            "files": one.num_fds(),
            "cpu_s": round(sum(one.cpu_times()[:2]), 1),
        }
        for name, one in named
    }


def run(service, images):
    """Raises unless each process ends near where it was after the first tenth."""
    samples = []
    for _ in range(images // _IMAGES_A_ROUND):
        service.send(*_round())
        eventually(lambda: time.sleep(0.3) or is_idle(service.site), 300)
        service.http.get("/metrics").raise_for_status()
        service.http.get("/api/v1/results").raise_for_status()
        samples.append(_measure(service))
        print(len(samples) * _IMAGES_A_ROUND, json.dumps(samples[-1]), flush=True)
    early, last = samples[len(samples) // 10], samples[-1]
    assert early.keys() == last.keys()
    for name in early:
        assert last[name]["rss_mb"] - early[name]["rss_mb"] <= _MOST_GROWTH_MB, name
        assert last[name]["files"] - early[name]["files"] <= _MOST_MORE_FILES, name


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=10_000)
    parser.add_argument("--embedded", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="condyle-soak-")))
        pacs = stack.enter_context(Orthanc(folder / "orthanc"))
        settings = {"test_mode": True, "destinations": [pacs.destination]}
        if not options.embedded:
            settings["database_url"] = stack.enter_context(Postgres()).new_database()
            settings["broker_url"] = stack.enter_context(Redis()).url
        form = Service if options.embedded else ScaledService
        run(stack.enter_context(form(folder, **settings)), options.images)
        print(f"Flat. The PACS holds {pacs.http.get('/statistics').json()['CountInstances']}.")
