"""Debian's Chromium against `condyle serve`, with the shipped models and a PACS."""

import pytest
from playwright.sync_api import expect, sync_playwright

from condyle.api.links import sign_in_link
from condyle.modality.pacs import SmallPacs
from tests.support.programs import program
from tests.support.service import Service
from tests.support.sites import pacs_at

PATIENCE_MS = 90_000
expect.set_options(timeout=PATIENCE_MS)


class FussyPacs(SmallPacs):
    refusing = False

    def store(self, event):
        return 0xC000 if self.refusing else super().store(event)


@pytest.fixture(scope="module")
def pacs():
    with FussyPacs() as running:
        yield running


@pytest.fixture(scope="module")
def service(tmp_path_factory, pacs):
    folder = tmp_path_factory.mktemp("console")
    with Service(folder, test_mode=True, destinations=[pacs_at(pacs.port)]) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium", "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser, service):
    """Opens a browser of its own. No page may throw, break the policy or leave the service."""
    contexts, faults = [], []

    def open_(role=None):
        contexts.append(context := browser.new_context(base_url=service.url))
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        own = (service.url, "data:")
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        if role:
            page.goto(sign_in_link(service.site, f"the {role}", role))
            page.get_by_role("button", name="Open the console").click()
            expect(page.get_by_role("button", name="Sign out")).to_be_visible()
        return page

    yield open_
    for context in contexts:
        context.close()
    assert faults == []
