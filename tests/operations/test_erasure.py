import pytest

from condyle import erasure
from condyle.modality.exposure import Examination
from condyle.store.audit import AuditEntry
from condyle.store.feedback import Feedback
from condyle.store.schema import metadata
from condyle.store.tables import Instance, Study
from condyle_models.errors import CondyleError
from tests.support.commands import invoke
from tests.support.sites import finding, pacs_at, receive, record, rows, small_film


def everything(site):
    """The bytes of every file in the data folder, and of every row."""
    with site.database.read() as session:
        tables = [session.execute(table.select()).all() for table in metadata.sorted_tables]
    files = (path for path in site.settings.data_dir.rglob("*") if path.is_file())
    return repr(tables).encode() + b"".join(path.read_bytes() for path in files)


def test_nothing_of_the_patient_is_left_and_others_are_untouched(new_site):
    site = new_site(destinations=[pacs_at(104)])
    erased, other = Examination("ERASED^Erin", patient_id="GONE1"), Examination("OTHER^Otto")
    for seed in range(2):  # The second is a revision of the first, or a repeat.
        for pipeline, label in (("implant", "Depuy"), ("knee", "reject")):
            result = record(site, small_film(erased, seed), finding(pipeline, label))
    with site.database.write() as session:
        said = {"actor": "a", "role": "radiologist", "reply": "agreed", "note": "ERASED"}
        session.add(Feedback(result_id=result.id, at=site.now(), **said))
    record(site, small_film(other), finding("implant", "Zimmer"))
    receive(site, small_film(other, PatientID="GONE1", PatientName="ERASED^Erin"))
    assert b"GONE1" in everything(site)

    erasure.erase(site, erasure.find_holdings(site, "GONE1"), "tester")

    left = everything(site)
    for trace in ("GONE1", "ERASED", "erased erin", erased.study_uid, erased.accession):
        assert trace.encode() not in left
    (instance,) = rows(site, Instance)
    assert b"OTHER^Otto" in site.images.path(instance.file).read_bytes()
    assert len(rows(site, AuditEntry, action="erase")) == 2


def test_an_id_of_two_issuers_must_be_told_apart(site):
    for issuer in ("NORTH", "SOUTH"):
        receive(site, small_film(PatientID="7", IssuerOfPatientID=issuer))
    with pytest.raises(CondyleError, match="'NORTH', 'SOUTH'"):
        erasure.find_holdings(site, "7")
    erasure.erase(site, erasure.find_holdings(site, "7", "NORTH"), "tester")
    assert [study.patient_issuer for study in rows(site, Study)] == ["SOUTH"]


@pytest.mark.parametrize(("patient_id", "cause"), [(" ", "empty"), ("%", "nothing is kept")])
def test_an_id_is_never_a_pattern(site, patient_id, cause):
    receive(site, small_film(PatientID=""))
    with pytest.raises(CondyleError, match=cause):
        erasure.find_holdings(site, patient_id)


def test_the_command_asks_first(site, monkeypatch):
    monkeypatch.setenv("CONDYLE_DATA_DIR", str(site.settings.data_dir))
    receive(site, small_film(PatientID="7"))
    assert invoke("erase", "7").exit_code == 1
    assert len(rows(site, Study)) == 1
    assert invoke("erase", "7", "--yes").exit_code == 0
    assert rows(site, Study) == []
