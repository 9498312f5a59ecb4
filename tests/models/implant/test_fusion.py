import pytest

from condyle_models.finding import Finding, Status
from condyle_models.implant import PIPELINE
from condyle_models.implant.fusion import fuse
from condyle_models.implant.verdict import NOT_FOUND


def view(depuy, *, reason=None, **attributes):
    scores = {"Cofield": 0.0, "Depuy": depuy, "Tornier": 0.0, "Zimmer": 1 - depuy}
    top = max(scores, key=scores.get)
    return Finding(
        pipeline="implant",
        status=Status.ABSTAINED if reason else Status.OK,
        label=None if reason else top,
        confidence=scores[top],
        scores=scores,
        attributes={"short_list": top, **attributes},
        reason=reason,
    )


def test_a_clear_view_carries_an_unclear_one():
    fused = fuse([view(0.45, reason="unsure"), view(0.99)])
    assert fused.label == "Depuy"
    assert 0.75 < fused.confidence < 0.99
    assert {"One answer from 2 views.", "Short list: Depuy, Zimmer."} <= {
        *PIPELINE.describe(fused).details
    }


def test_repeating_a_view_adds_no_confidence():
    assert fuse([view(0.9)] * 3).confidence == pytest.approx(0.9, abs=1e-3)


@pytest.mark.parametrize("other", [view(0.1), view(0.001, reason="unfamiliar")])
def test_views_that_disagree_name_no_maker(other):
    fused = fuse([view(0.999), other])
    assert fused.label is None
    assert "disagree" in fused.reason


def test_abstentions_never_add_up_to_an_answer():
    assert fuse([view(0.99, reason="unfamiliar")] * 2).reason == "unfamiliar"


def test_a_view_like_an_enrolled_maker_vetoes():
    assert (
        fuse([view(0.99), view(0.99, reason="like Acme", resembles="Acme")]).reason == "like Acme"
    )


def test_a_film_without_an_implant_is_no_view():
    assert fuse([NOT_FOUND, view(0.9)]) == view(0.9)
    assert fuse([NOT_FOUND, NOT_FOUND]) == NOT_FOUND
