import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_images

from condyle.modality.exposure import Examination, photograph
from condyle_models.analyzer import NOT_GRADED, Analyzer
from condyle_models.batch import analyze_files
from condyle_models.implant.simulation import draw_shoulder
from condyle_models.runtime.shelf import Shelf
from condyle_models.taper.judge import TOO_MANY
from condyle_models.taper.simulation import draw_stem
from condyle_models.taper.verdict import UNFAMILIAR
from condyle_models.wording import describe
from tests.support.sites import save

SCENES = load_sample_images().images


@pytest.fixture
def pictures(tmp_path):
    def write(*arrays):
        paths = [tmp_path / f"{number}.jpg" for number in range(len(arrays))]
        for path, pixels in zip(paths, arrays, strict=True):
            Image.fromarray(pixels).save(path, quality=92)
        return paths

    return write


def findings(*arguments, **options):
    return [analysis.finding for analysis in analyze_files(*arguments, **options)]


def test_pictures_are_routed_alone_and_fused_when_told(live, pictures, clean, corroded):
    files = pictures(clean[0], corroded, clean[1])
    assert [one.label for one in findings(live, files)] == ["mild", "severe", "mild"]
    (stem,) = analyze_files(live, files, one_stem=True)
    assert (stem.finding.label, stem.finding.attributes) == ("severe", {"views": "3"})
    assert stem.sources == tuple(files)


def test_dicom_views_are_fused_by_study_and_side(live, tmp_path, clean, corroded):
    both, other = Examination(), Examination()
    views = [(clean[0], both, "L"), (corroded, both, "R"), (clean[1], both, "L")]
    views.append((clean[2], other, "R"))
    files = [save(photograph(*one), tmp_path / str(n)) for n, one in enumerate(views)]
    stems = [(a.side, a.finding.label, len(a.sources)) for a in analyze_files(live, files)]
    assert stems == [("left", "mild", 2), ("right", "severe", 1), ("right", "mild", 1)]


def test_the_heat_lies_on_the_corrosion(live, pictures):
    views = draw_stem(np.random.default_rng([9, 1]), 3)
    stained = max(views, key=lambda view: view[1].discoloured)[0]
    (analysis,) = analyze_files(live, pictures(stained), "taper")
    plain, marked = np.split(analysis.picture()[30:].astype(int), 2, axis=1)
    heat, brown = (marked - plain)[..., 2], plain[..., 0] - plain[..., 2] > 25
    assert 0.1 < brown.mean() < 0.5
    assert heat[brown].mean() > 5 * heat[~brown].mean() > 0


def test_other_pictures_get_no_verdict(live, pictures, corroded):
    film = (255 * draw_shoulder(np.random.default_rng(0), with_implant=False)).astype(np.uint8)
    tinted = (film[..., None] * (0.85, 0.92, 1)).astype(np.uint8)
    files = pictures(*SCENES, film, tinted, corroded[..., 1])
    assert {(one.pipeline, one.status) for one in findings(live, files)} == {
        (None, "not_applicable")
    }
    for finding in findings(live, files, "taper"):
        assert (finding.status, finding.reason, finding.scores) == ("abstained", UNFAMILIAR, {})


def test_a_lost_view_forbids_mild_and_not_severe(live, pictures, clean, corroded):
    files = pictures(SCENES[0], corroded, *clean)
    (unsure,) = findings(live, [files[0], *files[2:5]], one_stem=True)
    assert unsure.status == "abstained"
    assert "1 of 4 photographs could not be graded" in unsure.reason
    assert findings(live, files[:2], one_stem=True)[0].label == "severe"
    assert findings(live, [files[0], *files[2:]], one_stem=True)[0].label == "mild"
    assert findings(live, files[1:], one_stem=True)[0].reason == TOO_MANY
    (partial,) = findings(live, files[2:4], one_stem=True)
    assert "not photographed may be worse" in describe(partial).details[-1]


def test_a_broken_picture_fails_with_its_cause(live, pictures, corroded):
    whole, small = pictures(corroded, corroded[:100])
    whole.write_bytes(whole.read_bytes()[:5000])
    cut, tiny = findings(live, [whole, small], "taper")
    assert (cut.status, tiny.status) == ("failed", "failed")
    assert "truncated" in cut.reason
    assert "under 128 pixels" in tiny.reason


def test_the_shipped_model_grades_nothing_by_default(pictures, corroded):
    (analysis,) = analyze_files(Analyzer(Shelf.open()), pictures(corroded))
    finding = analysis.finding
    assert (finding.reason, finding.scores, finding.model.evidence) == (
        NOT_GRADED,
        {},
        "unvalidated",
    )
    assert analysis.shadow.label == "severe"
    assert analysis.picture().shape == (512, 512, 3)
