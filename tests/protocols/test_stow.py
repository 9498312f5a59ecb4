import threading
from contextlib import suppress

import httpx
import numpy as np
import pytest
from pydicom import Dataset, uid

from condyle.modality.exposure import Examination, photograph
from condyle.receive.multipart import BrokenBodyError, split_parts
from condyle.store.tables import Instance, Job
from tests.protocols.mutations import damaged
from tests.protocols.peers import orthanc_with_dicomweb
from tests.support.programs import eventually
from tests.support.sites import encode, rows, small_film

MULTIPART = {"Content-Type": 'multipart/related; type="application/dicom"; boundary="edge"'}


def body(*files):
    parts = (b"--edge\r\nContent-Type: application/dicom\r\n\r\n%b\r\n" % file for file in files)
    return b"".join(parts) + b"--edge--"


def post(client, *files, path="/studies"):
    """The status, the UIDs that were stored, and the failure reasons."""
    response = client.post(path, content=body(*files), headers=MULTIPART)
    assert response.headers["Content-Type"] == "application/dicom+json"
    receipt = Dataset.from_json(response.json())
    stored = [
        item.get("ReferencedSOPInstanceUID") for item in receipt.get("ReferencedSOPSequence", ())
    ]
    return (
        response.status_code,
        stored,
        [i.FailureReason for i in receipt.get("FailedSOPSequence", ())],
    )


def files_of(site):
    return [path.read_bytes() for path in site.images.root.rglob("*.dcm")]


@pytest.mark.parametrize("size", [1, 2, 7, 64, 10_000])
def test_parts_are_split_wherever_the_chunks_end(size):
    contents = [b"\r\n--edg\r\n--edgex", b"", bytes(range(256))]
    whole = b"preamble\r\n" + body(*contents) + b"\r\nepilogue"
    chunks = [whole[start : start + size] for start in range(0, len(whole), size)]
    assert [b"".join(part) for part in split_parts(chunks, b"edge")] == contents
    assert len(list(split_parts(chunks, b"edge"))) == 3
    with pytest.raises(BrokenBodyError):
        list(split_parts([whole[:-40]], b"edge"))


def test_a_photograph_is_kept(serve_http):
    site, client = serve_http()
    view = photograph(np.zeros((8, 8, 3), np.uint8), Examination())
    view.SOPClassUID, view.Modality = uid.VLPhotographicImageStorage, "XC"
    assert post(client, encode(view)) == (200, [view.SOPInstanceUID], [])
    assert [instance.kind for instance in rows(site, Instance)] == ["photograph"]


def test_orthanc_sends_a_study(serve_http, tmp_path):
    site, client = serve_http()
    film = small_film()
    server = {
        "Url": str(client.base_url),
        "HttpHeaders": {"Authorization": client.headers["Authorization"]},
    }
    with orthanc_with_dicomweb(tmp_path / "o", DicomWeb={"Servers": {"c": server}}) as orthanc:
        study = orthanc.http.post("/instances", content=encode(film)).json()["ParentStudy"]
        sent = orthanc.http.post("/dicom-web/servers/c/stow", json={"Resources": [study]})
    assert sent.is_success, sent.text
    (instance,) = rows(site, Instance)
    assert (instance.sop_uid, instance.sender) == (film.SOPInstanceUID, "ROOM7")
    assert (files_of(site), len(rows(site, Job))) == ([encode(film)], 1)


def test_each_part_has_its_own_outcome(serve_http):
    site, client = serve_http(limits={"object_mb": 1})
    good, ct = small_film(), small_film(SOPClassUID=uid.CTImageStorage)
    large = encode(small_film()) + bytes(1 << 20)
    video = encode(small_film()).replace(b"1.2.840.10008.1.2.1\0", b"1.2.840.10008.1.2.9\0")
    files = (large, encode(good), b"not DICOM", encode(ct), encode(good), video)
    stored = [good.SOPInstanceUID, ct.SOPInstanceUID, good.SOPInstanceUID]
    assert post(client, *files) == (202, stored, [0xC001, 0xC000, 0xC122])
    assert (len(files_of(site)), len(rows(site, Job))) == (1, 1)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damaged_file_meta_information_is_an_outcome_and_never_an_outage(serve_http):
    _, client = serve_http()
    file, rng = encode(small_film()), np.random.default_rng(0)
    files = [file[:128] + damaged(rng, file[128:], 200) for _ in range(200)]
    status, stored, reasons = post(client, *files)
    assert (status, len(stored) + len(reasons)) == (202, 200)


def test_a_studys_address_takes_no_other_study(serve_http):
    _, client = serve_http()
    film = small_film()
    assert post(client, encode(film), path="/studies/1.2.3") == (409, [], [0x0110])
    assert post(client, encode(film), path=f"/studies/{film.StudyInstanceUID}")[0] == 200


def test_a_nearly_full_disk_asks_the_sender_to_come_back(serve_http):
    _, client = serve_http(limits={"min_free_mb": 1 << 30})
    assert post(client, encode(small_film())) == (503, [], [0xA700])


@pytest.mark.parametrize(
    ("headers", "content", "status"),
    [
        ({"Authorization": "Bearer wrong"}, body(encode(small_film())), 401),
        ({"Content-Type": "application/dicom"}, b"", 415),
        ({"Content-Type": 'multipart/related; type="application/dicom+xml"; boundary=a'}, b"", 415),
        ({"Content-Type": "multipart/related"}, b"", 400),
        ({}, b"", 400),
        ({}, b"--edge--", 400),
        ({}, body(encode(small_film()))[:-100], 400),
    ],
    ids=["token", "bare", "xml", "no boundary", "empty", "no part", "cut short"],
)
def test_a_bad_request_stores_nothing(serve_http, headers, content, status):
    site, client = serve_http()
    response = client.post("/studies", content=content, headers=MULTIPART | headers)
    assert (response.status_code, files_of(site), rows(site, Instance)) == (status, [], [])


def test_an_upload_is_streamed_to_the_disk_and_holds_one_place_until_it_is_idle(serve_http):
    site, client = serve_http(limits={"associations": 1, "idle_s": 1.5})
    given_up = threading.Event()

    def stalling():
        yield body(encode(small_film()))[:-100]
        given_up.wait(60)

    def upload():
        with (
            httpx.Client(headers=client.headers, verify=False, trust_env=False) as second,
            suppress(httpx.TransportError),
        ):
            second.post(f"{client.base_url}studies", content=stalling(), headers=MULTIPART)

    sender = threading.Thread(target=upload)
    sender.start()
    eventually(lambda: list(site.images.root.rglob("*.dcm")))
    assert client.post("/studies", content=b"", headers=MULTIPART).status_code == 503
    eventually(lambda: client.post("/studies", content=b"", headers=MULTIPART).status_code == 400)
    given_up.set()
    sender.join()
    assert files_of(site) == rows(site, Instance) == []
