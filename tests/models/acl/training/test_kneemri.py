import pickle

import numpy as np
import pytest

from condyle_models.acl.training.architectures import ATTENTION
from condyle_models.acl.training.kneemri import load_volume, read_kneemri
from condyle_models.errors import CondyleError, UnreadableImageError

HEADER = (
    "examId,seriesNo,aclDiagnosis,kneeLR,roiX,roiY,roiZ,roiHeight,roiWidth,roiDepth,volumeFilename"
)


def write_volume(path, images):
    path.parent.mkdir(exist_ok=True)
    content = pickle.dumps(np.stack([image.pixel_array for image in images]), protocol=2)
    path.write_bytes(content.replace(b"numpy._core", b"numpy.core"))


def test_the_downloaded_layout_is_read_without_its_region_of_interest(tmp_path, finder, sagittal):
    write_volume(tmp_path / "vol01/11-5.pck", sagittal("normal"))
    write_volume(tmp_path / "vol02/11-8.pck", sagittal("normal"))
    rows = [
        "11,5,0,1,100,100,12,90,90,3,11-5.pck",
        "11,8,2,0,0,0,0,1,1,1,11-8.pck",
        "12,5,1,0,0,0,0,1,1,1,12-5.pck",
    ]
    (tmp_path / "metadata.csv").write_text("\n".join([HEADER, *rows]))

    cohort = read_kneemri(tmp_path / "metadata.csv", finder, ATTENTION.view)

    assert [(e.patient, e.grade) for e in cohort.exams] == [("11", "normal"), ("11", "complete")]
    assert cohort.exams[0].slab.shape == (7, 96, 96)
    np.testing.assert_array_equal(cohort.exams[0].slab, cohort.exams[1].slab)
    assert cohort.left_out == {"12-5.pck": "the volume was not downloaded"}


def test_the_published_table_is_read(tmp_path, finder, sagittal, shared):
    (tmp_path / "metadata.csv").write_bytes((shared / "kneemri-format/metadata.csv").read_bytes())
    write_volume(tmp_path / "vol01/404663-8.pck", sagittal("partial"))

    cohort = read_kneemri(tmp_path / "metadata.csv", finder, ATTENTION.view)

    assert ([exam.grade for exam in cohort.exams], len(cohort.left_out)) == (["partial"], 916)


def test_an_unknown_diagnosis_is_refused_by_line(tmp_path, finder):
    (tmp_path / "1-5.pck").touch()
    (tmp_path / "metadata.csv").write_text(f"{HEADER}\n1,5,3,0,0,0,0,1,1,1,1-5.pck")
    with pytest.raises(CondyleError, match="line 2"):
        read_kneemri(tmp_path / "metadata.csv", finder, ATTENTION.view)


def test_a_pickle_that_calls_a_function_is_refused_before_the_call(tmp_path):
    class Caller:
        def __reduce__(self):
            return open, (str(tmp_path / "called"), "w")

    (tmp_path / "volume.pck").write_bytes(pickle.dumps(Caller()))
    with pytest.raises(UnreadableImageError, match="no part of an array"):
        load_volume(tmp_path / "volume.pck")
    assert not (tmp_path / "called").exists()


@pytest.mark.parametrize("value", [[1, 2], np.zeros((4, 4)), np.empty((4, 4, 4), object)])
def test_only_a_volume_of_numbers_is_accepted(tmp_path, value):
    (tmp_path / "volume.pck").write_bytes(pickle.dumps(value))
    with pytest.raises(UnreadableImageError, match="3D array of numbers"):
        load_volume(tmp_path / "volume.pck")
