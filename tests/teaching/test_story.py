"""A hospital's model does not know Tornier, and its radiologists teach it."""

import json
import shutil
from collections import Counter

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from condyle.modality.exposure import Examination, expose
from condyle.store.audit import AuditEntry
from condyle_models.errors import CondyleError
from condyle_models.imaging.files import read_picture
from condyle_models.implant.corpus import read_film
from condyle_models.implant.crops import locate
from condyle_models.implant.judge import (
    CLASSIFIER_FILE,
    DESCRIBER_FILE,
    FINDER_FILE,
    REFERENCES_FILE,
    Judge,
)
from condyle_models.implant.options import ImplantOptions
from condyle_models.implant.references import References
from condyle_models.implant.statement import MAKERS
from condyle_models.runtime.bundle import Bundle, eight_bit_twin
from condyle_models.runtime.shelf import Shelf
from condyle_models.training.table import read_cases
from tests.support.commands import invoke, json_lines
from tests.support.sites import rows

QUICKLY = ("--folds", 2, "--effort", 0.1)
POOL = {"Cofield": 42, "Depuy": 96, "Tornier": 59, "Zimmer": 60}
# How many films of each maker train the first model, get feedback, and are read in shadow.
PARTS = (
    {"Cofield": 8, "Depuy": 22, "Zimmer": 12},
    {"Depuy": 18, "Tornier": 16, "Zimmer": 8},
    {"Depuy": 12, "Tornier": 8, "Zimmer": 4},
)


def plain_films(shared):
    """Three sets of real films that share no group.

    They are the most typical of their makers, so that a few dozen films and a few steps of training
    can pass the gate. Their scores are no estimate of accuracy.
    """
    cases = read_cases(shared / "shoulder-implants", MAKERS)
    cases = [case for m in MAKERS for case in [c for c in cases if c.label == m][: POOL[m]]]
    shelf = Shelf.open()
    judge, finder = Judge(shelf, ImplantOptions()), shelf["implant"].network(FINDER_FILE)
    found = [(case, locate(read_film(case.file, ""), finder)) for case in cases]
    shapes = [(case, judge.read(implant)[0].shape) for case, implant in found if implant]
    pool = References(np.array([s for _, s in shapes]), np.array([c.label for c, _ in shapes]))

    def lead_of_a_rival(case, shape):
        others = pool[np.array([other.group != case.group for other, _ in shapes])]
        distances = {maker: others.strangeness(shape, maker) for maker in MAKERS}
        return distances.pop(case.label) - min(distances.values())

    parts, part_of = [[], [], []], {}
    for case, _ in sorted(shapes, key=lambda pair: lead_of_a_rival(*pair)):
        lacking = [
            1 - Counter(one.label for one in part)[case.label] / wanted[case.label]
            if case.label in wanted
            else 0
            for part, wanted in zip(parts, PARTS, strict=True)
        ]
        number = part_of.setdefault(case.group, int(np.argmax(lacking)))
        if lacking[number] > 0:
            parts[number].append(case)
    return parts


def blank_bundle(folder):
    """The shipped finder and describer, which never saw a maker's name, under an empty layer."""
    shipped = Shelf.open()["implant"]
    shutil.copytree(shipped.folder, folder)
    width = np.load(folder / REFERENCES_FILE)["shapes"].shape[1]
    np.savez(folder / REFERENCES_FILE, shapes=np.zeros((1, width)), names=["Depuy"])
    model = onnx.load(folder / DESCRIBER_FILE)
    graph, weights = model.graph, np.zeros((len(MAKERS), width), np.float32)
    graph.initializer.append(numpy_helper.from_array(weights, "makers"))
    graph.node.append(helper.make_node("Gemm", [graph.output[0].name, "makers"], ["z"], transB=1))
    del graph.output[:]
    graph.output.append(helper.make_tensor_value_info("z", onnx.TensorProto.FLOAT, None))
    onnx.save(model, folder / CLASSIFIER_FILE)
    (folder / eight_bit_twin(CLASSIFIER_FILE)).unlink()
    return Bundle.seal(folder, shipped.card.model_copy(update={"version": "blank"})).folder


def film(case):
    return expose(read_picture(case.file), Examination("SECRET^Name", patient_id=case.group))


def in_use():
    return next(m for m in json_lines("models", "list") if m["pipeline"] == "implant")


def test_from_corrections_to_promotion_and_back(hospital, shared, tmp_path):
    first, reviewed, later = plain_films(shared)
    table = tmp_path / "three-makers.csv"
    table.write_text(
        "file,label,group\n" + "".join(f"{c.file},{c.label},{c.group}\n" for c in first)
    )
    start = ("--bundle", blank_bundle(tmp_path / "blank"), "--data", table, *QUICKLY)
    invoke("tune", "implant", *start, "--out", tmp_path / "old", "--version", "old")
    invoke("models", "add", tmp_path / "old")
    record = {"models": {"implant": {"promoted": ["old"]}}}  # As if it had been shipped.
    (hospital.site.settings.data_dir / "models/record.json").write_text(json.dumps(record))
    # The pseudonyms decide the folds.
    (hospital.site.settings.data_dir / "models/pseudonyms.key").write_bytes(b"a fixed key")
    assert (in_use()["version"], in_use()["mode"]) == ("old", "live")

    def review(cases):
        """What the live model said of each Tornier."""
        results = [(case, hospital.analyse(film(case))) for case in cases]
        results = [(case, result) for case, result in results if result["pipeline"] == "implant"]
        for case, result in results:
            hospital.review(result, case.label)
        return [result["label"] for case, result in results if case.label == "Tornier"]

    assert "Tornier" not in review(reviewed)
    invoke("dataset", "export", "implant", "--out", tmp_path / "data-set")
    data = ("--data", tmp_path / "data-set")
    invoke("tune", "implant", *data, *QUICKLY, "--out", tmp_path / "new", "--version", "new")
    invoke("models", "add", tmp_path / "new")
    invoke("models", "shadow", "implant", "new")
    assert "Tornier" not in review(later)

    invoke("validate", "implant", "new", "--report", tmp_path / "shadow.html")
    record = json.loads((hospital.site.settings.data_dir / "models/record.json").read_text())
    (comparison,) = record["models"]["implant"]["comparisons"]
    ours, theirs = comparison["candidate"], comparison["incumbent"]
    assert ours["right"] - ours["wrong"] > theirs["right"] - theirs["wrong"]
    report = (tmp_path / "shadow.html").read_text()
    assert f"new got {ours['right']} right and {ours['wrong']} wrong; version old got" in report
    assert "ROC: Tornier against the rest" in report
    assert "SECRET" not in report
    with pytest.raises(CondyleError, match="has learnt from the patients of all"):
        invoke("validate", "implant", "new", *data, "--report", tmp_path / "unfair.html")

    invoke("models", "promote", "implant", "new")
    torniers = [case for case in later if case.label == "Tornier"]
    assert "Tornier" in review(torniers)

    # The old model has passed its own gate, and is still refused.
    invoke("dataset", "export", "implant", "--out", tmp_path / "all")
    invoke(
        "validate", "implant", "old", "--data", tmp_path / "all", "--report", tmp_path / "o.html"
    )
    with pytest.raises(CondyleError, match="old is worse than the live model"):
        invoke("models", "promote", "implant", "old")

    invoke("models", "rollback", "implant")
    assert hospital.analyse(film(torniers[0]))["model"]["version"] == "old"
    changes = [e.action for e in rows(hospital.site, AuditEntry) if e.action.endswith(" model")]
    assert [change.removesuffix(" model") for change in changes] == [
        *("add", "add", "shadow", "compare", "promote", "compare", "roll back")
    ]
