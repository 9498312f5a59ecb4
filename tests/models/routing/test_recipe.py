import cv2
import numpy as np
import pytest

from condyle_models.errors import CondyleError
from condyle_models.finding import Evidence
from condyle_models.imaging.radiograph import Radiograph
from condyle_models.routing import LABELS, Router
from condyle_models.runtime.bundle import Bundle
from condyle_models.training.request import TrainingRequest, train


def request_for(folder, groups, **changes):
    rng, rows = np.random.default_rng(0), ["file,label,group"]
    for label, count in zip(LABELS, groups, strict=True):
        for group in range(count):
            name = f"{label}{group}.png"
            cv2.imwrite(folder / name, rng.integers(256, size=(64, 48), dtype=np.uint8))
            rows.append(f"{name},{label},{label}{group}")
    (folder / "site.csv").write_text("\n".join(rows))
    options = {"folds": 2, "effort": 0.0005, "pretrained": False} | changes
    return TrainingRequest(folder / "site.csv", folder / "router", **options)


def test_a_sites_table_gives_a_bundle_and_an_untrained_one_fails_its_gate(tmp_path):
    request = request_for(tmp_path, (4, 4, 8))
    train("router", request)

    bundle = Bundle.open(request.out)
    gate = {figure.name: figure.n for figure in bundle.card.figures if figure.gates}
    assert gate == {"other films routed": 4, "own films missed": 4}
    assert bundle.card.evidence is Evidence.UNVALIDATED
    scores = Router(bundle).route(Radiograph.read(tmp_path / "knee0.png")).scores
    assert sum(scores.values()) == pytest.approx(1)


@pytest.mark.filterwarnings("ignore:The least populated class")
def test_a_label_with_too_few_groups_is_named(tmp_path):
    with pytest.raises(CondyleError, match="no knee film is left"):
        train("router", request_for(tmp_path, (4, 1, 8)))


def test_an_unreadable_film_is_named(tmp_path):
    request = request_for(tmp_path, (4, 4, 4))
    (tmp_path / "knee2.png").write_text("not a picture")
    with pytest.raises(CondyleError, match=r"knee2\.png"):
        train("router", request)


def test_an_unknown_architecture_is_refused(tmp_path):
    with pytest.raises(CondyleError, match="mobilenetv4_conv_small"):
        train("router", request_for(tmp_path, (1, 1, 1), arch="resnet152"))
