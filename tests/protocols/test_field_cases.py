"""From the wire to the reports, for what hospitals send that no single module's tests show."""

import io

import hl7
import pydicom
import pytest
from pydicom import uid

from condyle.modality.exposure import Examination, new_uid
from condyle.receive.intake import take_in
from condyle.reports.oru import oru
from condyle.store.results import Draft, Recorder
from condyle.store.tables import Instance, Job, Study
from tests.models.imaging.forms import with_text
from tests.protocols.reporting import gather
from tests.support.programs import storescu
from tests.support.sites import encode, finding, record, rows, save, small_film


def test_one_association_for_each_slice_makes_one_job_that_still_waits(listen, tmp_path):
    site, port = listen()
    study, series = Examination(), {"SeriesInstanceUID": new_uid(), "Modality": "MR"}
    for number in range(3):
        slice_ = small_film(study, number, SOPClassUID=uid.MRImageStorage, **series)
        assert storescu(port, save(slice_, tmp_path / "slice.dcm")).returncode == 0
    (job,), last = rows(site, Job), rows(site, Instance)[-1]
    assert job.instance_id == last.id
    assert (job.due_at - last.received_at).total_seconds() == site.settings.analysis.quiet_s


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_misspelt_character_set_is_stored_as_it_came_and_reported_intact(site):
    file = with_text(b"ISO_IR192", "Müller^Jörg".encode())
    instance = take_in(site, [file], "ROOM1").instance
    assert site.images.path(instance.file).read_bytes() == file
    with site.database.write() as session:
        recorder = Recorder(session, session.get(Study, 1), site.settings, site.now())
        result = recorder.film(Draft(finding("implant", "Depuy"), (instance.id,)))
    report = gather(site, result)
    assert report.result.study.patient_name == "Müller^Jörg"
    assert pydicom.dcmread(io.BytesIO(encode(report.dicom("sr")))).PatientName == "Müller^Jörg"
    assert str(hl7.parse(oru(report, {})).segment("PID")(5)) == "Müller^Jörg"


def test_a_number_that_prints_long_fits_a_decimal_string(site):
    found = finding("implant", "Depuy", confidence=0.9123456789012345)
    report = gather(site, record(site, small_film(), found))
    document = pydicom.dcmread(io.BytesIO(encode(report.dicom("sr"))))
    assert [str(one.value) for one in document.iterall() if one.VR == "DS"] == ["91.23"]
    assert "|91.23|" in oru(report, {})
