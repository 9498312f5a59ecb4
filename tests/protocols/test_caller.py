import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np
import pydicom
import pytest
from pydicom import uid

from condyle.cli.showcase import free_port
from condyle.delivery.caller import echo
from condyle.delivery.destination import DeliveryError, RefusedError
from condyle.delivery.peer import Peer
from condyle.dimse.packing import Request
from condyle.dimse.wire import PduType, Wire, WireError
from condyle.modality.exposure import Examination, expose
from condyle.modality.sender import send
from condyle.receive.negotiation import consider
from tests.protocols.peers import dcmtk_server
from tests.support.sites import small_film


def peer_at(port):
    return Peer(host="127.0.0.1", port=port, ae_title="PACS")


def errors(port, *datasets):
    return [error for _, error in send(datasets, peer_at(port))]


@pytest.mark.parametrize(
    ("options", "syntax"),
    [
        (["--max-pdu", 4097], uid.ExplicitVRLittleEndian),
        (["--max-pdu", 131072, "--implicit"], uid.ImplicitVRLittleEndian),
    ],
)
def test_dcmtk_gets_large_objects_whole(tmp_path, options, syntax):
    pixels = np.random.default_rng(0).integers(4096, size=(1501, 999))
    films, port = [expose(pixels + n, Examination("MÜLLER^Zoë")) for n in (0, 1)], free_port()
    with dcmtk_server("storescp", port, "-od", tmp_path, *options):
        assert errors(port, *films) == [None, None]
        echo(peer_at(port), "TEST")
    for film in films:
        stored = pydicom.dcmread(next(tmp_path.glob(f"*{film.SOPInstanceUID}")))
        assert stored.file_meta.TransferSyntaxUID == syntax
        assert (stored.PatientName, stored.PixelData) == (film.PatientName, film.PixelData)


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--refuse", "rejected the association"),
        ("--abort-after", "did not answer"),
        ("--abort-during", "did not answer"),
    ],
)
def test_a_peer_that_turns_away_fails_every_object_for_now(tmp_path, option, cause):
    port = free_port()
    with dcmtk_server("storescp", port, "-od", tmp_path, option):
        first, second = errors(port, small_film(), small_film())
    assert type(first) is type(second) is DeliveryError
    assert cause in str(first)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "broken",
    [
        {"SOPInstanceUID": None},
        {"SOPClassUID": ""},
        {"SOPClassUID": "1.2" * 30},
        {"SOPClassUID": ["1.2", "1.3"]},
        {"SOPClassUID": "1.2.é"},
    ],
)
def test_an_object_without_its_uids_is_refused_and_the_next_one_sent(listen, broken):
    first, second = errors(listen()[1], small_film(**broken), small_film())
    assert (type(first), second) == (RefusedError, None)


@contextmanager
def scripted(answer):
    """A peer that accepts, reads one object, and calls `answer` with the wire and the request."""

    def serve(server):
        with server.accept()[0] as connection, suppress(WireError):
            wire = Wire(connection)
            wire.write(consider(wire.read_control(PduType.ASSOCIATE_RQ)).acceptance)
            request = Request.decode(wire.read_command()[1])
            list(wire.read_data_set())
            answer(wire, request)

    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as thread:
        serving = thread.submit(serve, server)
        yield server.getsockname()[1]
        serving.result()


@pytest.mark.parametrize(
    ("answer", "stored"),
    [
        (lambda wire, asked: wire.write_command(1, asked.response(0)), True),
        (
            lambda wire, asked: wire.write_command(1, replace(asked, message_id=9).response(0)),
            False,
        ),
        (lambda wire, asked: wire.write_command(1, asked.encode()), False),
        (lambda wire, asked: wire.write(b"HTTP/1.1 400 Bad Request"), False),
        (lambda wire, asked: None, False),
    ],
)
def test_only_the_answer_to_this_message_counts_as_stored(answer, stored):
    with scripted(answer) as port:
        assert (errors(port, small_film()) == [None]) is stored
