from dataclasses import replace

import numpy as np
import pytest

from condyle_models.errors import CondyleError
from condyle_models.finding import Evidence
from condyle_models.imaging.radiograph import Radiograph
from condyle_models.implant.finder_training import train_finder
from condyle_models.implant.judge import Judge
from condyle_models.implant.options import ImplantOptions
from condyle_models.implant.results import write_page
from condyle_models.implant.simulation import draw_shoulder
from condyle_models.runtime.shelf import Shelf
from condyle_models.training.request import TrainingRequest, train
from condyle_models.training.trainer import predict


@pytest.fixture
def site_request(write_table, tmp_path):
    rng = np.random.default_rng(0)
    makers = ["depuy", "Zimmer", "Tornier"] * 2
    table = write_table([(maker, draw_shoulder(rng, size_px=256)) for maker in makers])
    return TrainingRequest(
        table, tmp_path / "out", folds=2, effort=1e-4, pretrained=False, simulated=True
    )


def test_a_site_table_gives_a_bundle_that_serves_and_a_results_page(site_request, common_film):
    card = train("implant", site_request).card
    judge = Judge(Shelf.open([site_request.out]), ImplantOptions())
    page = site_request.out.with_name("results.md")
    write_page(site_request, page)

    assert card.evidence is Evidence.UNVALIDATED
    assert {figure.name: figure.n for figure in card.figures}["accuracy"] == 6
    assert judge.analyze(Radiograph.from_array(common_film)).finding.model == card.reference
    assert "`imfc-net`" in page.read_text()
    assert page.with_suffix(".png").stat().st_size


def test_a_paper_network_serves_too(site_request, common_film):
    train("implant", replace(site_request, arch="channel-selection"))
    judge = Judge(Shelf.open([site_request.out]), ImplantOptions())
    assert len(judge.analyze(Radiograph.from_array(common_film)).finding.scores) == 4


def test_the_finder_trains_through_its_rounds_and_takes_any_size(tmp_path, common_film):
    request = TrainingRequest(tmp_path, tmp_path / "out", effort=0.002)
    request.work.mkdir()
    finder = train_finder([common_film], [common_film[:200, :200]], request, "one film")
    (masks,) = predict(finder, np.zeros((1, 2, 48, 64)))
    assert masks.shape == (1, 2, 48, 64)
    assert len(list(request.work.glob("finder-*.pt"))) == 3


def test_bad_requests_are_refused_with_the_cause(site_request, write_table, common_film):
    with pytest.raises(CondyleError, match="architectures are aligned-resnet"):
        train("implant", replace(site_request, arch="vgg"))
    with pytest.raises(CondyleError, match="at least two makers"):
        train("implant", replace(site_request, data=write_table([("Depuy", common_film)])))
