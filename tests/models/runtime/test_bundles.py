import pytest

from condyle_models.finding import Evidence, Finding
from condyle_models.runtime.card import Figure
from condyle_models.runtime.shelf import SHIPPED, Shelf


def figure(value, data="real", **bound):
    return Figure(name="a figure", value=value, n=100, data=data, **bound)


@pytest.mark.parametrize(
    ("figures", "evidence"),
    [
        ([figure(0.96, at_least=0.96), figure(0.1)], Evidence.VALIDATED),
        ([figure(0.96, at_least=0.96), figure(0.02, at_most=0.01)], Evidence.UNVALIDATED),
        ([figure(1.0, "simulated", at_least=0.9)], Evidence.UNVALIDATED),
        ([figure(1.0)], Evidence.UNVALIDATED),
    ],
)
def test_evidence_follows_from_the_gate_on_real_images(figures, evidence):
    card = Shelf.open()["router"].card.model_copy(update={"figures": tuple(figures)})
    assert card.evidence is evidence


def test_the_shipped_bundles_are_whole_and_within_their_size():
    bundles = Shelf.open().bundles.values()
    size = sum(len(bundle.read(name)) for bundle in bundles for name in bundle.card.checksums)
    assert 0 < size <= 45_000_000
    assert all(bundle.folder.parent == SHIPPED and bundle.card.untested for bundle in bundles)


@pytest.mark.parametrize(
    "fields",
    [
        {"status": "abstained", "label": "normal", "reason": "unsure"},
        {"status": "abstained"},
        {"status": "ok"},
        {"status": "ok", "label": "normal", "scores": {"normal": float("nan")}},
    ],
)
def test_a_finding_that_could_mislead_cannot_be_built(fields):
    with pytest.raises(ValueError, match="validation error"):
        Finding(**fields)
