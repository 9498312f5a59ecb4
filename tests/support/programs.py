"""System programs that the tests talk to."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

CONDYLE = [sys.executable, "-m", "condyle"]


def program(name, package):
    """The path of a system program. pynetdicom puts namesakes of DCMTK's beside Python."""
    folders = [*os.get_exec_path(), "/usr/sbin"]
    found = (shutil.which(name, path=folder) for folder in folders)
    path = next((path for path in found if path and not _is_python_script(path)), None)
    if path is None:
        pytest.skip(f"needs {name}, from the package {package}")
    return path


def _is_python_script(path):
    with Path(path).open("rb") as file:
        start = file.read(400)
    return start.startswith(b"#!") and (b"python" in start or b"pyenv" in start)


def run(*command, **options):
    return subprocess.run(
        [str(part) for part in command],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=300,
        **options,
    )


def condyle(*arguments, **options):
    return run(*CONDYLE, *arguments, **options)


def dcmtk(name, *arguments):
    return run(program(name, "dcmtk"), *arguments, env={**os.environ, "TCP_NODELAY": "1"})


def storescu(port, *files, options=()):
    return dcmtk("storescu", "-aec", "CONDYLE", *options, "127.0.0.1", port, *files)


def dciodvfy_errors(path):
    output = run(program("dciodvfy", "dicom3tools"), path).stderr
    return [line for line in output.splitlines() if line.startswith("Error")]


def eventually(condition, timeout_s=90):
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {condition}"
        time.sleep(0.02)
    return value
