"""What `condyle train` hands to a folder's `recipe.train(request) -> Bundle`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from condyle_models.errors import CondyleError
from condyle_models.runtime.bundle import Bundle
from condyle_models.training.lineage import record_learning
from condyle_models.training.table import read_cases


@dataclass(frozen=True)
class TrainingRequest:
    """One training run.

    Attributes:
        data: A label table, or a folder laid out as the recipe documents.
        out: The bundle's folder.
        command: The command line, for the card.
        arch: One of the recipe's architectures, or None for its default.
        effort: Scales every schedule; 1 is the recipe as shipped.
        pretrained: Start from the backbone's public weights, which are downloaded once.
        simulated: The images are not of patients, so no score can validate the model.
    """

    data: Path
    out: Path
    command: str = "condyle train"
    version: str = "1"
    arch: str | None = None
    init_weights: Path | None = None
    folds: int = 5
    effort: float = 1.0
    seed: int = 0
    pretrained: bool = True
    simulated: bool = False

    @property
    def work(self) -> Path:
        """Checkpoints and caches, beside the bundle. Running the command again resumes here."""
        return self.out.with_name(self.out.name + ".work")


@contextmanager
def needing_train_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise CondyleError(
            f"this needs {error.name}: install the train extra, pip install '.[train]'"
        ) from error


def train(name: str, request: TrainingRequest) -> Bundle:
    """Run the recipe of a pipeline, or of the router."""
    with needing_train_extra():
        recipe = import_module(f"condyle_models.{'routing' if name == 'router' else name}.recipe")
    request.work.mkdir(parents=True, exist_ok=True)
    request.out.mkdir(exist_ok=True)
    bundle: Bundle = recipe.train(request)
    with suppress(CondyleError):  # The public sets are no label table, and hold no site's patient.
        record_learning(request.out, read_cases(request.data))
        return Bundle.seal(request.out, bundle.card)
    return bundle
