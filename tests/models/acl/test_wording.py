import pytest

from condyle_models.acl.wording import state
from condyle_models.finding import Finding, Status


@pytest.mark.parametrize(
    ("label", "codes"),
    [
        ("normal", ["ACL-NO-TEAR"]),
        ("tear", ["239725005"]),
        ("partial", ["239725005", "255609007"]),
        ("complete", ["239725005", "255594003"]),
    ],
)
def test_each_label_has_its_codes(label, codes):
    statement = state(Finding(status=Status.OK, label=label, scores={label: 1}))
    assert [value.value for _, value in statement.evaluations] == codes


@pytest.mark.parametrize(("normal", "explained"), [(0.7, True), (0.2, False)])
def test_a_tear_flagged_against_the_top_score_is_explained(normal, explained):
    finding = Finding(status=Status.OK, label="tear", scores={"normal": normal, "tear": 1 - normal})
    assert any("threshold" in line for line in state(finding).details) == explained
