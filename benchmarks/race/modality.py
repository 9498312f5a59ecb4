"""DCMTK's storescu as the modality."""

import os
import subprocess
import time

from pydicom import uid

from tests.support.programs import program

_PROPOSALS = {None: "-xe", uid.JPEGLSLossless: "-xt", uid.JPEG2000Lossless: "-xv"}


def send(port, files, syntax=None):
    """When it asked for the association, and when its last image was acknowledged.

    Both are read from its log as it runs, so that the program's own start-up is not counted.
    """
    options = ["-v", "-R", _PROPOSALS[syntax], "--max-send-pdu", "131072"]
    command = [program("storescu", "dcmtk"), *options, "127.0.0.1", str(port), *files]
    environment = {**os.environ, "TCP_NODELAY": "1"}
    start, acknowledged = None, []
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=environment
    ) as storescu:
        for line in storescu.stderr:
            if b"Requesting Association" in line:
                start = time.perf_counter()
            elif b"Received Store Response (Success)" in line:
                acknowledged.append(time.perf_counter())
    if len(acknowledged) != len(files):
        raise RuntimeError(f"only {len(acknowledged)} of {len(files)} images were taken")
    return start, acknowledged[-1]
