import sys
from pathlib import Path

from tests.support.programs import run


def test_damaged_objects_cause_no_hang_no_crash_and_no_result_under_another_patient():
    """The first hundred cases, in a process of their own, which the memory cap needs."""
    command = (sys.executable, "-m", "tests.protocols.mutations", "--count", 100)
    # A child inherits its parent's peak memory, so a small shell stands between them.
    done = run("sh", "-c", '"$@"; exit $?', "sh", *command, cwd=Path(__file__).parents[2])
    assert done.returncode == 0, done.stdout + done.stderr
    for outcome in ("not stored", "result: failed", "reported"):
        assert outcome in done.stdout
