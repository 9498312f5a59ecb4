"""Trains the taper model on a table of `file,label,group`, whose group is the stem."""

from dataclasses import asdict

import numpy as np
import torch

from condyle_models.errors import CondyleError
from condyle_models.runtime.bundle import Bundle
from condyle_models.runtime.card import Card, DataSource
from condyle_models.runtime.network import Compute, Network
from condyle_models.taper.collection import Collection, read_collection, views_of
from condyle_models.taper.evaluation import HeldOut
from condyle_models.taper.familiarity import Familiar
from condyle_models.taper.fitting import (
    ARCHITECTURES,
    DEFAULT,
    Architecture,
    log_odds_of,
    train_grader,
)
from condyle_models.taper.judge import DESCRIBER_FILE, FAMILIAR_FILE, GRADER_FILE
from condyle_models.taper.networks import Describer
from condyle_models.taper.statement import GRADES
from condyle_models.taper.views import DESCRIBED_PX
from condyle_models.training.export import export
from condyle_models.training.request import TrainingRequest
from condyle_models.training.statistics import assign_folds

_RENDERED = DataSource(name="Rendered tapers", licence="Apache-2.0", credit="Condyle")
_LAB = DataSource(name="The lab's photographs", licence="The site's own", credit="The site")
_UNTESTED = (
    "other microscopes, magnifications and lighting than those of the training photographs",
    "grossly worn tapers, and stems that have not been cleaned",
    "the bore of the head, and modular necks",
)


def train(request: TrainingRequest) -> Bundle:
    name = request.arch or DEFAULT
    if name not in ARCHITECTURES:
        raise CondyleError(f"the taper architectures are {', '.join(ARCHITECTURES)}")
    architecture = ARCHITECTURES[name]
    collection = read_collection(request, architecture.view_px, _describer(request))
    held_out = _cross_validate(architecture, collection, request)
    grader = train_grader("final", architecture, collection, collection.rows, request)
    export(grader, np.array(collection.views[:2]), request.out / GRADER_FILE)
    np.savez(request.out / FAMILIAR_FILE, **asdict(Familiar.fit(collection.descriptions)))

    temperature, most_strangeness = held_out.calibration()
    source = _RENDERED if collection.simulated else _LAB
    card = Card(
        name="taper",
        version=request.version,
        architecture=name,
        labels=GRADES,
        calibration={
            "temperature": temperature,
            "most_strangeness": most_strangeness,
            "view_px": architecture.view_px,
        },
        trained_on=(source,),
        licence=source.licence,
        command=request.command,
        method=(
            f"{request.folds}-fold cross-validation of {len(collection.views)} photographs of "
            f"{len(collection.stems)} stems. No group is split, an abstention counts as an error, "
            "and each fold's temperature and limit of strangeness come from the other folds. The "
            "bundle's grader is then trained on all stems."
        ),
        figures=held_out.figures("simulated" if collection.simulated else "real"),
        untested=("any real photograph", *_UNTESTED) if collection.simulated else _UNTESTED,
    )
    return Bundle.seal(request.out, card)


def _describer(request: TrainingRequest) -> Network:
    """Exported first, so that the limit of strangeness is set on the network that will serve."""
    torch.manual_seed(request.seed)
    path, shape = request.out / DESCRIBER_FILE, (2, 3, DESCRIBED_PX, DESCRIBED_PX)
    examples = np.random.default_rng(0).integers(96, 160, size=shape)
    export(Describer(pretrained=request.pretrained), examples, path)
    return Network(path.read_bytes(), Compute())


def _cross_validate(
    architecture: Architecture, collection: Collection, request: TrainingRequest
) -> HeldOut:
    stems = collection.stems
    severe = [stem.severe for stem in stems]
    if min(sum(severe), len(stems) - sum(severe)) < request.folds:
        raise CondyleError(
            f"{request.folds} folds need {request.folds} stems of each label, and there are "
            f"{len(stems) - sum(severe)} mild and {sum(severe)} severe"
        )
    folds = assign_folds(severe, [stem.group for stem in stems], request.folds, request.seed)
    log_odds, strangeness = np.zeros((2, len(collection.views)), np.float32)
    for fold in np.unique(folds):
        tested = [stem for stem, its in zip(stems, folds, strict=True) if its == fold]
        groups, views = {stem.group for stem in tested}, views_of(tested)
        rows = [row for row in collection.rows if row.group not in groups]
        grader = train_grader(f"fold-{fold}", architecture, collection, rows, request)
        log_odds[views] = log_odds_of(grader, collection, views)
        familiar = Familiar.fit(collection.descriptions[views_of(rows)])
        strangeness[views] = familiar.strangeness(collection.descriptions[views])
    return HeldOut(stems, folds, log_odds, strangeness)
