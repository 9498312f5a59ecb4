import pytest

from condyle_models.errors import CondyleError
from condyle_models.finding import Evidence
from condyle_models.training.request import TrainingRequest, train

SAMPLE = {
    "knee-meshes/vsd": ("z013_R", "z027_R"),
    "unifesp": ("u0001", "u0003", "u0012", "u0013", "u0020", "u0021", ",wrist,"),
    "fracatlas": ("IMG0000000", "IMG0000001", "IMG00003"),
}


def test_the_whole_recipe_runs_and_an_untrained_model_is_not_validated(shared, tmp_path):
    for name, wanted in SAMPLE.items():
        folder = tmp_path / name
        folder.mkdir(parents=True)
        header, *rows = (shared / name / "labels.csv").read_text().splitlines()
        rows = [row for row in rows if any(part in row for part in wanted)]
        (folder / "labels.csv").write_text("\n".join([header, *rows]))
        for entry in {row.split(",")[0].split("/")[0] for row in rows}:
            (folder / entry).symlink_to(shared / name / entry)
    bundle = train("knee", TrainingRequest(tmp_path, tmp_path / "out", effort=0, pretrained=False))
    assert sorted(bundle.card.checksums) == ["finder.onnx", "tracer.onnx"]
    assert sum(figure.gates for figure in bundle.card.figures) == 4
    assert bundle.card.evidence is Evidence.UNVALIDATED


@pytest.mark.parametrize(("arch", "message"), [(None, "no folder knee-meshes"), ("vgg", "od-rfk")])
def test_mistakes_are_named(tmp_path, arch, message):
    with pytest.raises(CondyleError, match=message):
        train("knee", TrainingRequest(tmp_path, tmp_path / "out", arch=arch))
