import pytest
from fastapi.testclient import TestClient

from condyle.api.app import create_app
from condyle.shelf import open_shelf
from condyle.store import tokens
from condyle.store.tables import Job, JobState
from condyle_models.analyzer import Analyzer
from condyle_workers.job import run_job
from tests.support.sites import receive, rows


class Hospital:
    """An installation whose workers and API run inside the test's process."""

    def __init__(self, site):
        self.site = site
        with site.database.write() as session:
            token = tokens.issue(session, "admin", "test", None, site.now())
        headers = {"Authorization": f"Bearer {token}"}
        self.api = TestClient(create_app(site), "http://127.0.0.1:8000/api/v1", headers=headers)
        self._loaded = {}

    def analyse(self, *images):
        """Receive a study and do all its jobs. Gives its newest result, as the API shows it."""
        for image in images:
            receive(self.site, image)
        shelf = open_shelf(self.site.settings)
        folders = tuple(bundle.folder for bundle in shelf.bundles.values())
        analyzer = self._loaded.setdefault(folders, Analyzer(shelf))
        while waiting := rows(self.site, Job, state=JobState.WAITING):
            with self.site.database.write() as session:
                session.get(Job, waiting[0].id).due_at = self.site.now()
            assert run_job(self.site, analyzer, waiting[0].id).state is JobState.DONE
        return self.api.get("/results", params={"limit": 1}).json()["items"][0]

    def review(self, result, label):
        reply = self.api.post(f"/results/{result['id']}/review", json={"label": label})
        return reply.raise_for_status().json()["reply"]


@pytest.fixture
def hospital(site, monkeypatch):
    monkeypatch.setenv("CONDYLE_DATA_DIR", str(site.settings.data_dir))
    return Hospital(site)
