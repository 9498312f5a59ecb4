import csv
import io
from dataclasses import replace

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from condyle.dataset.archive import read_orders
from condyle.dataset.deidentification import deidentify
from condyle.dataset.pseudonyms import Pseudonyms
from condyle.modality.exposure import Examination
from condyle.modality.simulated import simulated_knee, simulated_shoulder
from condyle.store import studies
from condyle.store.tables import Study
from condyle_models.acl.frames import read_series
from condyle_models.acl.phantom.study import SAGITTAL_PD, draw_study
from condyle_models.acl.rules import SeriesRules
from condyle_models.acl.training.archive import stack_to_grade
from condyle_models.errors import CondyleError
from condyle_models.imaging.radiograph import Radiograph
from condyle_models.registry import PIPELINES
from tests.models.acl.forms import enhanced
from tests.support.commands import invoke, json_lines
from tests.support.orthanc import Orthanc
from tests.support.sites import encode, finding, record, save, small_film

KEY = Pseudonyms(b"key")


@pytest.fixture
def orthanc(tmp_path):
    known = {"condyle": ["CONDYLE", "127.0.0.1", 104]}
    with Orthanc(tmp_path / "pacs", DicomModalities=known) as running:
        yield running


def exported(out, *options):
    said = invoke("dataset", "export", "implant", "--out", out, *options).stderr
    with (out / "labels.csv").open(encoding="utf-8-sig") as table:
        return list(csv.DictReader(table)), said


def cleaned(dataset):
    return encode(deidentify(pydicom.dcmread(io.BytesIO(encode(dataset))), KEY, SeriesRules()))


def test_only_pixels_and_listed_facts_leave():
    text = dict.fromkeys(("SeriesDescription", "ImageComments", "StationName"), "SECRET")
    film = small_film(Examination("SECRET^A", "SECRET", "SECRET", "SECRET"), **text)
    film.PatientBirthDate, film.PatientSex, film.VOILUTSequence = "19010203", "F", [Dataset()]
    film.VOILUTSequence[0].LUTExplanation = "SECRET"
    film.private_block(0x0009, "SECRET", create=True).add_new(1, "LO", "SECRET")
    picture, jpeg = Image.fromarray((film.pixel_array >> 4).astype(np.uint8)), io.BytesIO()
    (exif := Image.Exif())[0x010E] = "SECRET"
    picture.save(jpeg, "JPEG", exif=exif, comment="SECRET")
    film.BitsAllocated, film.BitsStored, film.HighBit = 8, 8, 7
    film.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    film.PixelData, film["PixelData"].VR = encapsulate([jpeg.getvalue()]), "OB"

    content = cleaned(film)
    for known in ("SECRET", "19010203", film.StudyDate, film.StudyInstanceUID, film.SOPInstanceUID):
        assert known.encode().lower() not in content.lower()
    before, after = map(
        Radiograph.from_dataset, (film, copy := pydicom.dcmread(io.BytesIO(content)))
    )
    assert np.array_equal(before.pixels, after.pixels)
    assert (after.side, after.age_years, copy.PatientSex) == ("left", 90, "F")


def test_enhanced_mr_keeps_its_geometry_and_the_words_that_choose_it(tmp_path):
    plan = replace(SAGITTAL_PD, description="SECRET sag PD_FS", slices=8, size_px=136)
    (image,) = enhanced(draw_study(np.random.default_rng(0), plans=[plan], patient_name="SECRET"))
    (tmp_path / "after.dcm").write_bytes(content := cleaned(image))
    files = (save(image, tmp_path / "before.dcm"), tmp_path / "after.dcm")
    before, after = (stack_to_grade(read_series([file])[0], SeriesRules()) for file in files)
    assert np.array_equal(before.positions_mm, after.positions_mm)
    assert (after.side, after.middle.text("SeriesDescription")) == (before.side, "fs pd")
    assert b"secret" not in content.lower()


def test_the_newest_feedback_stands_and_a_patient_keeps_one_pseudonym(hospital, tmp_path):
    site = hospital.site
    for patient, *labels in (
        ["A", "Depuy", "Zimmer"],
        ["A", "Depuy"],
        ["B", "other"],
        ["C"],
        ["D", "Depuy"],
    ):
        film = small_film(Examination(patient_id=patient), BurnedInAnnotation="YES")
        result = record(site, film, finding("implant", "Depuy"))
        for label in labels:
            hospital.review({"id": result.id}, label)
    with site.database.write() as session:
        studies.hold(session.get(Study, result.study_id), "perhaps the wrong patient")

    table, said = exported(tmp_path / "one")
    assert [(row["origin"], row["label"]) for row in table] == [
        ("result 1", "Zimmer"),
        ("result 2", "Depuy"),
    ]
    assert table[0]["group"] == table[1]["group"]
    assert "result 3: its label is other" in said
    assert "The headers of 2 cases suggest" in said
    assert exported(tmp_path / "two")[0] == table
    with pytest.raises(CondyleError, match="is not empty"):
        exported(tmp_path / "one")


def test_a_table_of_accessions_is_fetched_and_can_be_enrolled(hospital, orthanc, tmp_path):
    one, both = Examination(accession="0017"), Examination(accession="BOTH")
    key_image, right = simulated_shoulder(one), simulated_shoulder(both)
    key_image.SOPClassUID, key_image.Manufacturer = uid.SecondaryCaptureImageStorage, "Condyle"
    right.ImageLaterality = "R"
    film = simulated_shoulder(one)
    for image in (film, key_image, simulated_knee(one, 1), simulated_shoulder(both), right):
        orthanc.http.post("/instances", content=encode(image)).raise_for_status()
    orders = tmp_path / "orders.csv"
    source = ("--accessions", orders, "--from", f"ORTHANC@127.0.0.1:{orthanc.port}")

    orders.write_text("Accession number;Maker\n0017;zimmer\nBOTH;Depuy\nNONE;Depuy", "utf-16")
    table, said = exported(tmp_path / "set", *source)
    assert [(row["origin"], row["label"]) for row in table] == [("row 2", "Zimmer")]
    assert "row 3: the study shows both sides" in said
    assert "row 4: the PACS has no study" in said
    orders.write_text("accession,label,side\nBOTH,Depuy,R")
    ((row,), _) = exported(tmp_path / "right", *source)
    assert Radiograph.read(tmp_path / "right" / row["file"]).side == "right"
    assert not list(hospital.site.settings.data_dir.rglob("*.dcm"))

    (config := tmp_path / "c.toml").write_text(f"pipelines.implant.enrolled = ['{tmp_path}/set']")
    (found,) = json_lines("analyze", save(film, tmp_path / "film.dcm"), "--config", config)
    assert found["attributes"]["similar"] == "Zimmer (film 1)"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("A*,Depuy", r"cell A2: 'A\*' is not one accession"),
        ("1.23457E+15,Depuy", "cell A2: .* has been rounded"),
        ("A,Depuy,\nA,Zimmer,left", "cell B3: row 2 gives the same study another label"),
        ("A,Depuy,both", "cell C2: side 'both' is not"),
    ],
)
def test_a_doubtful_row_stops_the_export_before_anything_is_fetched(tmp_path, rows, message):
    (tmp_path / "orders.csv").write_text(f"accession,label,side\n{rows}")
    with pytest.raises(CondyleError, match=message):
        read_orders(tmp_path / "orders.csv", PIPELINES["implant"])
