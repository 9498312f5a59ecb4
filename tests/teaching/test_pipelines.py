"""Each other pipeline, from a label table to a bundle that the service runs."""

from dataclasses import replace

import numpy as np
import pytest

from condyle.modality.exposure import Examination
from condyle.modality.loading import load
from condyle.modality.simulated import simulated_knee
from condyle.store.opinions import Opinion
from condyle.store.tables import Delivery, Result
from condyle_models.acl.phantom.study import SAGITTAL_PD, draw_study
from condyle_models.errors import CondyleError
from condyle_models.imaging.photograph import Photograph
from condyle_models.runtime.bundle import Bundle
from condyle_models.taper.rendered_set import write_stems
from condyle_models.training.table import read_cases
from tests.support.commands import invoke, json_lines
from tests.support.sites import rows, save

QUICKLY = ("--folds", 2, "--effort", 0.02)


def tuned_and_served(hospital, name, table, study, *options):
    out = table.parent / "bundle"
    invoke("tune", name, "--data", table, "--out", out, "--version", "ours", *QUICKLY, *options)
    assert "Simulated images." in out.with_suffix(".html").read_text()
    invoke("models", "add", out)
    invoke("models", "shadow", name, "ours")
    shown = hospital.analyse(*study)
    assert (shown["label"], rows(hospital.site, Delivery)) == (None, [])
    with hospital.site.database.read() as session:
        said = session.get(Opinion, (shown["id"], "ours")).finding
    assert (said.model.version, said.model.evidence) == ("ours", "unvalidated")
    card = Bundle.open(out).card
    assert {figure.data for figure in card.figures} == {"simulated"}
    with pytest.raises(CondyleError, match=r"release gate: .*\(simulated data\)"):
        invoke("models", "promote", name, "ours")
    return card, said, shown


def test_acl(hospital, tmp_path):
    rng, lines = np.random.default_rng(0), ["file;Grade;Patient"]
    plans = [replace(SAGITTAL_PD, slices=12, step_mm=4, size_px=160)]
    for number, grade in enumerate(["normal", "complete", "normal", "partial"] * 2):
        (tmp_path / str(number)).mkdir()
        for index, image in enumerate(draw_study(rng, grade=grade, plans=plans)):
            save(image, tmp_path / f"{number}/{index}.dcm")
        lines.append(f"{number};{grade};{number}")
    (table := tmp_path / "exams.csv").write_text("\n".join(lines))
    study = draw_study(rng, grade="complete", plans=plans)
    card, said, shown = tuned_and_served(hospital, "acl", table, study)
    assert card.labels == tuple(said.scores) == ("normal", "tear")

    hospital.review(shown, "complete")
    invoke("dataset", "export", "acl", "--out", tmp_path / "set")
    (again,) = json_lines("evaluate", "acl", "--data", tmp_path / "set")
    (stored,) = rows(hospital.site, Result)
    assert again["confusion"] == {"complete": {max(s := stored.shadow.scores, key=s.get): 1}}


def test_taper_with_monte_carlo_splits(hospital, tmp_path):
    table = write_stems(tmp_path, 11, size_px=200)
    lines = table.read_text().splitlines()
    table.write_text("\n".join(lines[:-4]))
    stem = Examination()
    study = [load(tmp_path / line.split(",")[0], stem) for line in lines[-4:]]
    card, said, shown = tuned_and_served(hospital, "taper", table, study, "--rounds", 3)
    assert set(said.scores) == {"mild", "severe"}
    figures = {figure.name: figure for figure in card.figures}
    assert figures["accuracy of a split: mean"].n == 3
    assert 5 < figures["stems"].value <= 10

    hospital.review(shown, "mild")
    invoke("dataset", "export", "taper", "--out", tmp_path / "set")
    (case,) = read_cases(tmp_path / "set")
    assert [Photograph.read(image).simulated for image in case.images] == [True] * 4


def test_the_weekly_command_fits_the_knees_limits_and_never_promotes(hospital, tmp_path):
    weekly = ("retrain", "knee", "--out", tmp_path / "weekly", "--folds", 2)
    assert "No new candidate" in invoke(*weekly).stdout
    # This site keeps films that the shipped limits reject.
    for seed, offset_mm in enumerate([8, 9, 10, 9, 17, 18, 19, 18]):
        result = hospital.analyse(simulated_knee(Examination(), offset_mm, seed))
        kept = {"reply": "kept", "because": "diagnostic"}
        decision = kept if offset_mm < 12 else {"reply": "repeated"}
        hospital.api.post(f"/results/{result['id']}/decision", json=decision).raise_for_status()

    invoke(*weekly)
    shipped, candidate = (m for m in json_lines("models", "list") if m["pipeline"] == "knee")
    assert (shipped["mode"], candidate["mode"]) == ("live", "shadow")
    (report,) = (tmp_path / "weekly").iterdir()
    bundle = hospital.site.settings.data_dir / "models/knee" / candidate["version"]
    assert hospital.api.get("/models").json()[-1]["card"]["version"] == candidate["version"]
    assert "For a second reading" in report.read_text()
    limits = Bundle.open(bundle).card.calibration
    assert 8 < limits["accept_up_to_mm"] < limits["reject_from_mm"] < 20

    film = save(simulated_knee(Examination(), 10.5, 1), tmp_path / "film.dcm")
    assert json_lines("analyze", film)[0]["label"] == "reject"
    assert json_lines("analyze", film, "--bundle", bundle)[0]["label"] != "reject"
    assert "has learnt from all the feedback" in invoke(*weekly).stdout
