import pydicom
import pytest
import tomli_w
from pydicom import uid

from condyle.cli.showcase import free_port
from condyle.modality.exposure import Examination, new_uid
from condyle.store.results import Draft, Recorder
from condyle.store.tables import Delivery, Instance, Job, Origin, Study
from condyle_models.errors import CondyleError
from tests.models.imaging.forms import in_syntax
from tests.protocols.peers import dcmtk_server
from tests.support.commands import invoke
from tests.support.orthanc import Orthanc
from tests.support.programs import storescu
from tests.support.sites import encode, finding, open_site, pacs_at, receive, rows, save, small_film

MOVE_PORT = free_port()
WAYS = pytest.mark.parametrize("way", [(), ("--move-port", MOVE_PORT)], ids=["get", "move"])
KNEE, SHOULDER = Examination("A^Knee", "MR Knee left", accession="A1"), Examination(accession="A2")
IN_SERIES = {"SeriesInstanceUID": new_uid(), "Modality": "MR", "StudyDate": "20200302"}
SLICES = [small_film(KNEE, n, SOPClassUID=uid.MRImageStorage, **IN_SERIES) for n in range(3)]
RAW_DATA = small_film(KNEE, SOPClassUID=uid.RawDataStorage, **IN_SERIES)
CT = small_film(KNEE, SOPClassUID=uid.CTImageStorage, Modality="CT", StudyDate="20200302")
FILM = small_film(SHOULDER, StudyDate="20200304")
TODAY = small_film(Examination(accession="A3"))


@pytest.fixture(scope="module")
def pacs(tmp_path_factory):
    known = {
        "condyle": ["CONDYLE", "127.0.0.1", free_port()],
        "fetch": ["CONDYLE_FETCH", "127.0.0.1", MOVE_PORT],
    }
    with Orthanc(tmp_path_factory.mktemp("orthanc"), DicomModalities=known) as orthanc:
        files = [*map(encode, (*SLICES, RAW_DATA, CT, TODAY)), in_syntax(FILM, uid.JPEGLSLossless)]
        for file in files:
            orthanc.http.post("/instances", content=file).raise_for_status()
        yield orthanc


@pytest.fixture
def fetch(pacs, tmp_path, monkeypatch):
    monkeypatch.setattr("condyle.logs.configure_logs", lambda level: None)

    def run(*arguments, **settings):
        settings = {"data_dir": "data", "destinations": [pacs.destination], **settings}
        (tmp_path / "condyle.toml").write_text(tomli_w.dumps(settings))
        return invoke("fetch", *arguments, "--config", tmp_path / "condyle.toml")

    return run


def uids(site):
    return sorted(instance.sop_uid for instance in rows(site, Instance))


def uids_of(*datasets):
    return sorted(dataset.SOPInstanceUID for dataset in datasets)


@WAYS
def test_only_useful_images_are_fetched_as_the_pacs_holds_them(fetch, site, way):
    done = fetch("A1", "A2", *way)
    assert done.exit_code == 0, done.output
    assert uids(site) == uids_of(*SLICES, FILM)
    assert [job.background for job in rows(site, Job)] == [True, True]
    (film,) = rows(site, Instance, sop_uid=FILM.SOPInstanceUID)
    kept = pydicom.dcmread(site.images.path(film.file))
    assert kept.file_meta.TransferSyntaxUID == uid.JPEGLSLossless


@WAYS
def test_a_second_run_fetches_only_what_is_missing(fetch, site, way):
    receive(site, SLICES[1])
    assert "fetched: 2, already here: 1, failed: 0" in fetch("A1", *way).stdout
    assert "fetched: 0, already here: 3, failed: 0" in fetch("A1", *way).stdout
    assert uids(site) == uids_of(*SLICES)


@pytest.mark.parametrize(
    ("narrowing", "expected"),
    [
        (("--until", "2020-03-04"), [*SLICES, FILM]),
        (("--until", "2020-03-03"), SLICES),
        (("--until", "2020-03-05", "--modality", "dx"), [FILM]),
        (("--until", "2020-03-05", "--description", "KNEE"), SLICES),
    ],
)
def test_a_date_range_can_be_narrowed(fetch, site, narrowing, expected):
    assert fetch("--since", "2020-03-02", *narrowing).exit_code == 0
    assert uids(site) == uids_of(*expected)


@pytest.mark.parametrize(("asked", "origin"), [((), Origin.FETCHED), (("--report",), Origin.LIVE)])
def test_a_fetched_study_is_reported_only_when_asked(fetch, tmp_path, asked, origin):
    fetch("A3", *asked)
    site = open_site(tmp_path, destinations=[pacs_at(1)])
    with site.database.write() as session:
        recorder = Recorder(session, session.get(Study, 1), site.settings, site.now())
        assert recorder.film(Draft(finding("implant", "Depuy"), (1,))).origin is origin
    assert bool(rows(site, Delivery)) == bool(asked)


def test_a_training_set_goes_to_a_private_folder_and_resumes(fetch, tmp_path):
    fetch("A1", "--out", tmp_path / "set")
    files = sorted((tmp_path / "set" / KNEE.study_uid).glob("*/*"))
    assert [pydicom.dcmread(file).SOPInstanceUID for file in files] == uids_of(*SLICES)
    assert (tmp_path / "set").stat().st_mode & 0o77 == 0
    assert not (tmp_path / "data").exists()
    files[0].unlink()
    assert "fetched: 1, already here: 2" in fetch("A1", "--out", tmp_path / "set").stdout


def test_an_unknown_accession_number_is_named_and_the_rest_fetched(fetch, site):
    done = fetch("A", "A2")
    assert (done.exit_code, done.stderr) == (1, "no study matches the accession number A\n")
    assert uids(site) == uids_of(FILM)


@pytest.mark.parametrize(
    ("arguments", "settings", "cause"),
    [
        ((), {}, "give accession numbers"),
        (("A*",), {}, "could match many"),
        ((" ",), {}, "could match many"),
        (("--since", "2020-03-02", "--until", "2020-03-01"), {}, "lies after"),
        (("A1", "--from", "archive"), {}, "--from: pacs or AE@HOST:PORT"),
        (("A1", "--from", f"PACS@127.0.0.1:{MOVE_PORT}"), {}, "cannot reach PACS"),
        (("A1",), {"dicom": {"ae_title": "STRANGER"}}, "unknown AE title"),
        (("A1",), {"limits": {"min_free_mb": 1 << 30}}, "disk is nearly full"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(fetch, arguments, settings, cause):
    with pytest.raises(CondyleError, match=cause):
        fetch(*arguments, **settings)


@WAYS
def test_dcmtks_archive_serves_too(fetch, site, tmp_path, way):
    port, config = free_port(), tmp_path / "dcmqrscp.cfg"
    config.write_text(
        f"HostTable BEGIN\nfetch = (CONDYLE_FETCH, 127.0.0.1, {MOVE_PORT})\nHostTable END\n"
        f"AETable BEGIN\nCONDYLE {tmp_path} RW (9, 9mb) ANY\nAETable END\n"
    )
    files = [save(one, tmp_path / f"{n}.in") for n, one in enumerate([*SLICES, FILM])]
    receive(site, SLICES[0])
    with dcmtk_server("dcmqrscp", port, "-c", config):
        assert storescu(port, *files).returncode == 0
        done = fetch("A1", "A2", "--from", f"CONDYLE@127.0.0.1:{port}", *way)
        assert done.exit_code == 0, done.output
        if way:
            source = ("--from", f"CONDYLE@127.0.0.1:{port}", "--out", tmp_path / "set")
            with pytest.raises(CondyleError, match="does not know the AE title NOBODY"):
                fetch("A1", *source, *way, "--move-ae", "NOBODY")
    assert uids(site) == uids_of(*SLICES, FILM)
