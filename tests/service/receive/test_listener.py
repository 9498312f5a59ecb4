import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pydicom
import pytest
from pydicom import uid
from pynetdicom import AE, build_context, dsutils
from pynetdicom.pdu import A_ASSOCIATE_RQ
from pynetdicom.pdu_primitives import A_ASSOCIATE

from condyle.dimse.wire import Wire
from condyle.modality.exposure import Examination, expose
from condyle.store.tables import Instance, Job
from tests.support.programs import dcmtk, eventually, storescu
from tests.support.sites import rows, save, small_film


def store(port, dataset, calling="ROOM1", max_pdu=16382):
    context = build_context(dataset.SOPClassUID, dataset.file_meta.TransferSyntaxUID)
    association = AE(calling).associate("127.0.0.1", port, [context], max_pdu=max_pdu)
    try:
        return association.send_c_store(dataset)
    finally:
        association.release()


def open_association(port):
    """An accepted or rejected association on a bare socket, and the type of the answering PDU."""
    request = A_ASSOCIATE()
    request.application_context_name = "1.2.840.10008.3.1.1.1"
    request.calling_ae_title, request.called_ae_title = "ROOM1", "CONDYLE"
    context = build_context(uid.DigitalXRayImageStorageForPresentation)
    context.context_id = 1
    request.presentation_context_definition_list = [context]
    request.maximum_length_received, request.implementation_class_uid = 0, "1.2.3"
    connection = socket.create_connection(("127.0.0.1", port), 30)
    connection.sendall(A_ASSOCIATE_RQ(request).encode())
    return connection, connection.recv(4096)[0]


def counted(site, name, outcome):
    return site.metrics.registry.get_sample_value(f"condyle_{name}_total", {"outcome": outcome})


def stored_files(site):
    return list(site.images.root.rglob("*.dcm"))


def test_dcmtk_echoes(listen):
    assert dcmtk("echoscu", "127.0.0.1", listen()[1]).returncode == 0


@pytest.mark.parametrize("options", [[], ["-xi"], ["-xb"], ["-xd"], ["--max-send-pdu", "4096"]])
def test_what_dcmtk_sends_is_stored_whole_with_a_job(listen, tmp_path, options):
    site, port = listen()
    pixels = np.random.default_rng(0).integers(4096, size=(700, 600))
    film = expose(pixels, Examination("Müller^Zoë"))
    assert storescu(port, save(film, tmp_path / "a.dcm"), options=options).returncode == 0
    (instance,) = rows(site, Instance)
    stored = pydicom.dcmread(site.images.path(instance.file))
    assert (stored.pixel_array == pixels).all()
    assert stored.PatientName == "Müller^Zoë"
    assert [job.instance_id for job in rows(site, Job)] == [instance.id]


def test_the_answer_is_split_for_a_peer_with_a_tiny_pdu_limit(listen):
    assert store(listen()[1], small_film(), max_pdu=40).Status == 0


def test_a_sender_with_a_choice_is_not_asked_for_lossy_pixels(listen):
    syntaxes = [uid.JPEGBaseline8Bit, uid.ImplicitVRLittleEndian]
    contexts = [
        build_context(uid.ComputedRadiographyImageStorage, syntaxes),
        build_context(uid.MRImageStorage, uid.MPEG2MPML),
    ]
    association = AE().associate("127.0.0.1", listen()[1], contexts)
    (accepted,) = association.accepted_contexts
    association.release()
    assert accepted.transfer_syntax == [uid.ImplicitVRLittleEndian]


def test_fifty_senders_at_once_are_all_served(listen, tmp_path):
    site, port = listen()
    files = [save(small_film(), tmp_path / f"{n}.dcm") for n in range(50)]
    with ExitStack() as idle, ThreadPoolExecutor(50) as pool:
        for _ in range(50):
            connection, answer = open_association(port)
            idle.enter_context(connection)
            assert answer == 2
        assert {sent.returncode for sent in pool.map(lambda f: storescu(port, f), files)} == {0}
    assert len(rows(site, Instance)) == 50


def test_an_association_past_the_limit_is_rejected_and_counted(listen):
    site, port = listen(limits={"associations": 1})
    (first, accepted), (second, rejected) = open_association(port), open_association(port)
    with first, second:
        assert (accepted, rejected) == (2, 3)
    assert counted(site, "associations", "too_many") == 1


def test_an_idle_peer_is_aborted(listen):
    connection, _ = open_association(listen(limits={"idle_s": 0.5})[1])
    with connection:
        assert connection.recv(10)[0] == 7


@pytest.mark.parametrize(
    ("sender", "allowed"),
    [
        ({"ae_title": "ROOM1"}, True),
        ({"ae_title": "ROOM1", "address": "127.0.0.0/8"}, True),
        ({"ae_title": "ROOM2"}, False),
        ({"ae_title": "ROOM1", "address": "127.0.0.2"}, False),
    ],
)
def test_only_listed_senders_are_accepted(listen, sender, allowed):
    _, port = listen(dicom={"senders": [sender]})
    assert (dcmtk("echoscu", "-aet", "ROOM1", "127.0.0.1", port).returncode == 0) == allowed


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("value", "cause"), [("../../x", "not digits"), ("", "empty"), ("1." * 40 + "1", "too long")]
)
def test_a_bad_uid_is_refused_with_its_cause(listen, value, cause):
    site, port = listen()
    answer = store(port, small_film(StudyInstanceUID=value))
    assert answer.Status == 0x0117
    assert f"StudyInstanceUID is {cause}" in answer.ErrorComment
    assert stored_files(site) == []


def test_a_nearly_full_disk_gives_a700(listen):
    site, port = listen(limits={"min_free_mb": 10**9})
    answer = store(port, small_film())
    assert (answer.Status, answer.ErrorComment) == (0xA700, "the disk is nearly full")
    assert rows(site, Instance) == []


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian])
def test_an_object_past_the_size_limit_is_refused(listen, syntax):
    site, port = listen(limits={"object_mb": 1})
    film = expose(np.zeros((1000, 1000), int), Examination())
    film.file_meta.TransferSyntaxUID = syntax
    answer = store(port, film)
    assert answer.Status == 0xC001
    assert "than 1 MB" in answer.ErrorComment
    assert stored_files(site) == []


def test_a_header_that_claims_too_many_pixels_is_refused(listen):
    answer = store(listen()[1], small_film(Rows=60000, Columns=60000))
    assert answer.Status == 0xC001
    assert "pixels" in answer.ErrorComment


@pytest.mark.parametrize(
    "sop_class",
    [
        uid.CTImageStorage,
        uid.UltrasoundImageStorage,
        uid.XRayRadiationDoseSRStorage,
        uid.GrayscaleSoftcopyPresentationStateStorage,
        "1.2.840.10008.5.1.4.1.1.6",
        "1.3.12.2.1107.5.9.1",
    ],
)
def test_other_objects_get_success_and_are_not_kept(listen, sop_class):
    site, port = listen()
    assert store(port, small_film(SOPClassUID=sop_class)).Status == 0
    assert stored_files(site) == []


@pytest.mark.parametrize("noise", [b"GET / HTTP/1.1\r\n\r\n", b"\x01\0\xff\xff\xff\xff", b"\x01"])
def test_what_is_not_dicom_does_not_stop_the_listener(listen, noise):
    site, port = listen()
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(noise)
    eventually(lambda: counted(site, "associations", "broken"))
    assert store(port, small_film()).Status == 0


def test_a_transfer_that_breaks_off_leaves_nothing(listen):
    site, port = listen()
    film = small_film()
    command = pydicom.Dataset()
    command.AffectedSOPClassUID, command.AffectedSOPInstanceUID = film.SOPClassUID, "1.2.3"
    command.CommandField, command.MessageID, command.CommandDataSetType = 1, 1, 1
    connection, _ = open_association(port)
    with connection:
        wire = Wire(connection)
        wire.write_command(1, dsutils.encode(command, True, True))
        eventually(lambda: stored_files(site))
    eventually(lambda: counted(site, "associations", "broken"))
    assert stored_files(site) == rows(site, Instance) == []
