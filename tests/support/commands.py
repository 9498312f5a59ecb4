"""The command line, called inside the test's process."""

import json

from typer.testing import CliRunner

from condyle.cli import app


def invoke(*arguments):
    return CliRunner().invoke(app, [str(one) for one in arguments], catch_exceptions=False)


def json_lines(*arguments):
    return [json.loads(line) for line in invoke(*arguments, "--json").stdout.splitlines()]
