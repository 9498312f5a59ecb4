import shutil

import pytest

from condyle.modality.exposure import Examination
from condyle.modality.simulated import simulated_shoulder
from condyle.store.audit import AuditEntry
from condyle.store.tables import Queue, Result
from condyle_models.errors import CondyleError
from condyle_models.runtime.bundle import Bundle
from condyle_models.runtime.shelf import Shelf
from condyle_workers.process import WorkerProcess
from tests.support.commands import invoke, json_lines
from tests.support.sites import receive, rows


@pytest.fixture(autouse=True)
def _this_site(site, monkeypatch):
    monkeypatch.setenv("CONDYLE_DATA_DIR", str(site.settings.data_dir))


def copy_of(name, version, tmp_path):
    shipped = Shelf.open()[name]
    folder = shutil.copytree(shipped.folder, tmp_path / "bundle")
    return Bundle.seal(folder, shipped.card.model_copy(update={"version": version})).folder


def test_a_running_worker_follows_promotion_and_rollback(site, tmp_path):
    invoke("models", "add", copy_of("implant", "ours", tmp_path))
    assert json_lines("models", "list")[-1]["mode"] == "idle"
    with WorkerProcess(site, Queue.RADIOGRAPH) as worker:
        steps = (["list"], ["promote", "implant", "ours"], ["rollback", "implant"])
        for job_id, step in enumerate(steps, 1):
            invoke("models", *step)
            receive(site, simulated_shoulder(Examination()))
            worker.run(job_id)
    shipped = Shelf.open()["implant"].card.version
    assert [r.finding.model.version for r in rows(site, Result)] == [shipped, "ours", shipped]
    actions = [entry.action for entry in rows(site, AuditEntry)]
    assert actions == ["add model", "promote model", "roll back model"]


def test_a_model_trained_on_phantoms_is_not_promoted(tmp_path):
    invoke("models", "add", copy_of("acl", "ours", tmp_path))
    with pytest.raises(CondyleError, match="has not passed its release gate"):
        invoke("models", "promote", "acl", "ours")


@pytest.mark.parametrize(("version", "message"), [(None, "already"), ("../up", "a version is")])
def test_a_version_must_be_new_and_plain(tmp_path, version, message):
    version = version or Shelf.open()["router"].card.version
    with pytest.raises(CondyleError, match=message):
        invoke("models", "add", copy_of("router", version, tmp_path))
