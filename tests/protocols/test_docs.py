import re
import tomllib
from dataclasses import fields

import pytest

from condyle.reports.oru import Values
from condyle.settings import Settings
from tests.protocols.tables import PAGES, current

DOCS = PAGES[0].parent


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_tables_are_current(page):
    written = page.read_text(encoding="utf-8")
    assert "<!-- table:" in written
    assert written == current(page), "run: python -m tests.protocols.tables"


@pytest.mark.parametrize("name", ["connecting.md", "reports.md"])
def test_the_example_settings_are_valid(name):
    examples = re.findall(r"```toml\n(.*?)```", (DOCS / name).read_text("utf-8"), re.DOTALL)
    assert examples
    for example in examples:
        Settings.given(**tomllib.loads(example))


def test_every_value_that_an_hl7_field_may_name_is_documented():
    page = (DOCS / "reports.md").read_text("utf-8")
    assert [value.name for value in fields(Values) if f"`${value.name}`" not in page] == []
