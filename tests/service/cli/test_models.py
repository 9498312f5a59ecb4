import shutil

import pytest

from condyle.modality.exposure import Examination
from condyle.modality.simulated import simulated_shoulder
from condyle.store.audit import AuditEntry
from condyle.store.models import ModelFolder
from condyle.store.opinions import Opinion
from condyle.store.tables import Job, Queue, Result
from condyle_models.analyzer import Analyzer
from condyle_models.errors import CondyleError
from condyle_models.runtime.bundle import Bundle
from condyle_models.runtime.card import Comparison, Record
from condyle_models.runtime.shelf import Shelf
from condyle_workers.job import run_job
from condyle_workers.process import WorkerProcess
from tests.support.commands import invoke, json_lines
from tests.support.sites import receive, rows


@pytest.fixture(autouse=True)
def _this_site(site, monkeypatch):
    monkeypatch.setenv("CONDYLE_DATA_DIR", str(site.settings.data_dir))


def copy_of(name, version, tmp_path, **changes):
    shipped = Shelf.open()[name]
    folder = shutil.copytree(shipped.folder, tmp_path / "bundle")
    card = shipped.card.model_copy(update={"version": version, **changes})
    return Bundle.seal(folder, card).folder


def comparison(n=50, right=30, wrong=1, against=None):
    live = Record(version=against or Shelf.open()["implant"].card.version, right=30, wrong=1)
    return Comparison(
        n=n, candidate=Record(version="ours", right=right, wrong=wrong), incumbent=live
    )


def test_a_running_worker_follows_promotion_and_rollback(site, tmp_path):
    invoke("models", "add", copy_of("implant", "ours", tmp_path, comparison=comparison()))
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


@pytest.mark.parametrize(
    ("made", "message"),
    [
        ([], "has not been compared"),
        ([{"against": "an-earlier-one"}], "has not been compared"),
        ([{"right": 31, "wrong": 3}], "is worse than the live model: of 50 cases"),
        ([{"right": 20}, {"n": 40}], "is worse"),
        ([{}, {"n": 40, "right": 20}], "is worse"),
    ],
)
def test_promotion_needs_a_comparison_that_is_no_worse(site, tmp_path, made, message):
    invoke("models", "add", copy_of("implant", "ours", tmp_path))
    for changes in made:
        ModelFolder(site.settings.data_dir).note("implant", comparison(**changes))
    with pytest.raises(CondyleError, match=message):
        invoke("models", "promote", "implant", "ours")
    assert json_lines("models", "list")[-1]["mode"] == "idle"


def test_a_candidate_in_shadow_reads_after_the_result_in_the_other_queue(site, tmp_path):
    invoke("models", "add", copy_of("implant", "ours", tmp_path))
    invoke("models", "shadow", "implant", "ours")
    assert json_lines("models", "list")[-1]["mode"] == "shadow"
    analyzer = Analyzer(Shelf.open())
    receive(site, simulated_shoulder(Examination()))
    run_job(site, analyzer, 1)
    _, job = rows(site, Job)
    assert (job.queue, job.background, job.state) == (Queue.MR, True, "waiting")

    assert run_job(site, analyzer, job.id).findings == ()
    (result,) = rows(site, Result)
    with site.database.read() as session:
        said = session.get(Opinion, (result.id, "ours")).finding
    assert (said.model.version, said.scores) == ("ours", result.finding.scores)
    assert result.finding.model.version != "ours"

    invoke("models", "shadow", "implant")
    receive(site, simulated_shoulder(Examination()))
    run_job(site, analyzer, 3)
    assert len(rows(site, Job)) == 3


def test_a_model_trained_on_phantoms_is_not_promoted(tmp_path):
    invoke("models", "add", copy_of("acl", "ours", tmp_path))
    with pytest.raises(CondyleError, match="has not passed its release gate"):
        invoke("models", "promote", "acl", "ours")


@pytest.mark.parametrize(("version", "message"), [(None, "already"), ("../up", "a version is")])
def test_a_version_must_be_new_and_plain(tmp_path, version, message):
    version = version or Shelf.open()["router"].card.version
    with pytest.raises(CondyleError, match=message):
        invoke("models", "add", copy_of("router", version, tmp_path))
