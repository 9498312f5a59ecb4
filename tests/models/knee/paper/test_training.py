"""The paper's four systems, with a tiny backbone, on films whose two answers are easy to see."""

import shutil

import cv2
import numpy as np
import pytest
import torch

from condyle_models.errors import CondyleError
from condyle_models.finding import Evidence
from condyle_models.imaging.radiograph import Radiograph
from condyle_models.knee import PIPELINE
from condyle_models.knee.options import KneeOptions
from condyle_models.knee.paper import training
from condyle_models.knee.paper.systems import DISCRIMINATOR, SYSTEMS
from condyle_models.runtime.bundle import Bundle
from condyle_models.runtime.shelf import Shelf
from condyle_models.training.request import TrainingRequest, train
from condyle_models.training.table import read_cases
from condyle_models.training.tuning import tune
from condyle_models.training.tutor import Course

CASES = [(label, facing) for label in ("accept", "reject") for facing in ("left", "right")]


def sketch(label, facing, rng):
    """A wedge shows the facing, and stripes a reject."""
    pixels = rng.uniform(0, 30, (32, 32)) + np.linspace(140, 0, 32) * np.linspace(0, 1, 32)[:, None]
    pixels[::4] += 80 * (label == "reject")
    return (pixels if facing == "left" else pixels[:, ::-1]).astype(np.uint8)


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "SIDE_PX", 32)
    monkeypatch.setattr(training, "DISCRIMINATOR_BACKBONE", "test_resnet")
    monkeypatch.setattr(training, "CLASSIFIER_BACKBONE", "test_resnet")
    rng = np.random.default_rng(0)
    rows = ["file,label,group,facing"]
    for index, (label, facing) in enumerate(CASES * 10):
        cv2.imwrite(str(tmp_path / f"{index}.png"), sketch(label, facing, rng))
        rows.append(f"{index}.png,{label},{index // 4},{facing}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    return tmp_path


@pytest.mark.parametrize(
    ("arch", "networks"),
    [
        ("lrk", ["classifier"]),
        ("od-lk-rk", ["classifier-left", "classifier-right", "discriminator"]),
        ("od-lfk", ["classifier", "discriminator"]),
        ("od-rfk", ["classifier", "discriminator"]),
    ],
)
def test_each_system_learns_and_is_served(site, arch, networks):
    bundle = train("knee", TrainingRequest(site, site / "out", arch=arch, pretrained=False))
    assert sorted(file.stem for file in bundle.folder.glob("*.onnx")) == networks
    assert bundle.card.evidence is Evidence.UNVALIDATED, "eight test films are too few"
    judge = PIPELINE.load(Shelf({"knee": bundle}), KneeOptions())
    for label, facing in CASES:
        film = Radiograph.from_array(sketch(label, facing, np.random.default_rng(9)))
        finding = judge.analyze(film).finding
        assert finding.label == label
        assert finding.attributes.get("facing") == (None if arch == "lrk" else facing)


def test_a_system_is_fine_tuned_and_tested_only_on_patients_who_are_new_to_it(site):
    start = train("knee", TrainingRequest(site, site / "out", arch="od-lfk", pretrained=False))
    rng, rows = np.random.default_rng(1), (site / "labels.csv").read_text().splitlines()[:9]
    for index, (label, facing) in enumerate(CASES * 3):
        cv2.imwrite(str(site / f"new{index}.png"), sketch(label, facing, rng))
        rows.append(f"new{index}.png,{label},new{index},{facing}")
    # The same pixels under another name and group are still known.
    shutil.copy(site / "20.png", site / "copy.png")
    (site / "more.csv").write_text("\n".join([*rows, "copy.png,accept,renamed,left"]))
    request = TrainingRequest(site / "more.csv", site / "tuned", version="2", folds=2, effort=0.05)
    cases = read_cases(request.data)
    study = tune(Course("knee", Shelf({"knee": start}), KneeOptions(), cases, request))

    assert {one.case.group[:3] for one in study.tested.judged} == {"new"}
    assert study.comparison.candidate.right == 12
    before, after = start.card.checksums, Bundle.open(request.out).card.checksums
    assert {file for file in after if after[file] == before[file]} == {"discriminator.onnx"}


@pytest.mark.parametrize(
    ("arch", "flipped"),
    [("lrk", []), ("od-lk-rk", []), ("od-lfk", ["right"]), ("od-rfk", ["left"])],
)
def test_which_films_are_flipped(arch, flipped):
    image = np.array([[0, 1]])
    assert [
        side for side in ("left", "right") if SYSTEMS[arch].route(image, side)[1][0, 0]
    ] == flipped


@pytest.mark.parametrize(("name", "millions"), [(DISCRIMINATOR, 58.1), ("classifier", 20.8)])
def test_the_real_backbones_are_resnet_152_and_xception(name, millions):
    with torch.device("meta"):
        network = training.build(name, pretrained=False)
    assert sum(p.numel() for p in network.parameters()) / 1e6 == pytest.approx(millions, abs=0.1)


def test_a_discriminator_needs_facings(site):
    table = site / "labels.csv"
    table.write_text(table.read_text().replace("facing", "notes"))
    with pytest.raises(CondyleError, match="facing column"):
        train("knee", TrainingRequest(site, site / "out", arch="od-rfk", pretrained=False))
