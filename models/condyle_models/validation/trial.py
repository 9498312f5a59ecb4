"""Validating a finished bundle on a label table, beside the model in use."""

from collections.abc import Sequence

from rich.console import Console
from rich.progress import track

from condyle_models.analyzer import Analyzer
from condyle_models.errors import TooFewCasesError
from condyle_models.finding import Finding
from condyle_models.pipeline import Options
from condyle_models.runtime.shelf import Shelf
from condyle_models.scoring import Judged, judge
from condyle_models.training.lineage import new_to
from condyle_models.training.table import Case
from condyle_models.validation.study import Arm, Study


def validate(
    name: str,
    shelves: Sequence[Shelf],
    options: Options,
    cases: Sequence[Case],
    *,
    found: Sequence[Sequence[Finding]] | None = None,
    simulated: bool = False,
) -> Study:
    """Test the first shelf's model, and compare it with the second's if there is one.

    `found` has, for each case, what the models said as it arrived. Otherwise they read it now.
    """
    new = new_to([shelf[name] for shelf in shelves], cases)
    if not new:
        raise TooFewCasesError(
            f"a model has learnt from the patients of all {len(cases)} cases: give others"
        )
    arms = []
    for column, shelf in enumerate(shelves):
        analyzer, card = Analyzer(shelf, {name: options}), shelf[name].card
        judged = [
            Judged(cases[i], found[i][column]) if found else judge(analyzer, name, cases[i])
            for i in track(new, f"Version {card.version}", console=Console(stderr=True))
        ]
        arms.append(Arm(card, judged))
    method = "Each case was read by the service's own path, with the thresholds on the card."
    if found:
        method = "Both models read each case as it arrived, and its label is from later feedback."
    if known := len(cases) - len(new):
        method += f" {known} more are left out, since a model has learnt from their patients."
    return Study(arms[0], arms[1] if arms[1:] else None, analyzer, method, simulated)
