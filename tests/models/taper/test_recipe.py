from dataclasses import replace

import numpy as np
import pytest

from condyle_models.errors import CondyleError
from condyle_models.taper import fitting, recipe
from condyle_models.taper.rendered_set import write_stems
from condyle_models.training.request import TrainingRequest, train
from tests.support.commands import json_lines


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_stems(tmp_path_factory.mktemp("stems"), 8, size_px=160)


@pytest.fixture
def quick(table, tmp_path):
    return TrainingRequest(table, tmp_path / "out", folds=2, effort=1e-3, pretrained=False)


def test_a_table_gives_a_bundle_that_serves_and_no_stem_is_split(quick, monkeypatch):
    learnt_from = []

    def spy(name, architecture, collection, rows, request):
        learnt_from.append({row.group for row in rows})
        return fitting.train_grader(name, architecture, collection, rows, request)

    monkeypatch.setattr(recipe, "train_grader", spy)
    card = train("taper", quick).card
    one, other, final = learnt_from
    assert (one & other, one | other, len(final)) == (set(), final, 8)
    assert {figure.data for figure in card.figures} == {"simulated"}  # The files say so.
    (line,) = json_lines(
        "analyze", quick.data.parent / "stem-0-001", "--one-stem", "--bundle", quick.out
    )
    assert line["model"] == {"name": "taper", "version": "1", "evidence": "unvalidated"}


def test_the_papers_network_learns_from_stems_labelled_as_folders(quick, monkeypatch):
    paper = replace(fitting.ARCHITECTURES["single-convolution"], view_px=60)
    monkeypatch.setitem(fitting.ARCHITECTURES, "single-convolution", paper)
    rows = [f"stem-0-00{n},{'severe' if n in (1, 3, 6) else 'mild'},{n}" for n in range(8)]
    stems = quick.data.with_name("stems.csv")
    stems.write_text("\n".join(["file,label,group", *rows]))
    bundle = train("taper", replace(quick, data=stems, arch="single-convolution", effort=1))
    views = np.random.default_rng(0).integers(256, size=(1, 3, 60, 60))
    log_odds, heat = bundle.network("grader.onnx")(views)
    assert log_odds == pytest.approx(heat.mean(), rel=1e-3)
    (score,) = json_lines("evaluate", "taper", "--data", stems, "--bundle", quick.out)
    assert score["n"] == 8
    assert not any("none" in row for row in score["confusion"].values())


def test_bad_requests_are_refused_with_the_cause(quick):
    with pytest.raises(CondyleError, match="architectures are mobilenet, single-convolution"):
        train("taper", replace(quick, arch="vgg"))
    with pytest.raises(CondyleError, match="there are 5 mild and 3 severe"):
        train("taper", replace(quick, folds=5))
