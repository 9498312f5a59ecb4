"""Trains the finder on phantoms, then measures it on real slices that it has never seen."""

import numpy as np
import torch
from numpy.typing import NDArray

from condyle_models.acl.finder import FINDER, FINDER_FILE, Finder
from condyle_models.acl.phantom.anatomy import Anatomy
from condyle_models.acl.phantom.atlas import load_atlas
from condyle_models.acl.training.finder_figures import CROPS_A_SLICE, phantom_figures, real_figures
from condyle_models.acl.training.finder_network import FinderNetwork, finder_loss
from condyle_models.acl.training.finder_samples import draw_batch, scan_slices
from condyle_models.acl.training.phantom_exams import ATLAS_FOLDER, PHANTOMS
from condyle_models.runtime.bundle import Bundle
from condyle_models.runtime.card import Card
from condyle_models.training.export import export
from condyle_models.training.quantization import quantize
from condyle_models.training.request import TrainingRequest
from condyle_models.training.trainer import Schedule, Task, fit

_SLICES = 14_000
_STEPS = 3_000
_RANGE_SLICES = 128
_TEST_SERIES = 60


def train_finder(request: TrainingRequest) -> Bundle:
    """Without the real slices in `acl-masks` there is no gate, and the finder is unvalidated."""
    atlas = load_atlas(request.data / ATLAS_FOLDER)
    slices = _phantom_slices(request, atlas)
    examples, _ = draw_batch(np.random.default_rng(0), slices)
    path = request.out / FINDER_FILE
    export(_fit(request, slices), examples[:4], path, free_axes=(0, 2, 3))

    rng, first = np.random.default_rng(0), slices[:_RANGE_SLICES]
    finder = Finder(quantize(path, (draw_batch(rng, first)[0][:8] for _ in range(16))))
    masks = request.data / "acl-masks"
    figures = real_figures(finder, masks) if masks.is_dir() and not request.simulated else []
    figures += phantom_figures(finder, atlas, max(1, round(_TEST_SERIES * min(1, request.effort))))
    card = Card(
        name=FINDER,
        version=request.version,
        architecture="ResNet-18 to its third stage, mapping the ligament and bones at 2.5 mm",
        labels=("ligament",),
        calibration={},
        trained_on=(PHANTOMS,),
        licence=PHANTOMS.licence,
        command=request.command,
        method=(
            "The real figures are on one sagittal slice from each patient of the CEMRR set"
            " (doi:10.5281/zenodo.18054534), none used in training or tuning. Each slice gives"
            f" {CROPS_A_SLICE} seeded crops of 70% of its sides, 10–15% off-centre, with scale and"
            " way up unknown; intervals draw whole patients. The others are on unseen phantoms."
            " All are of the 8-bit network, whose ranges were set on phantoms."
        ),
        figures=tuple(figures),
        untested=(
            "The choice of slice in a real series",
            "Refusing real MR of other body parts",
            "Real ligaments known to be torn or reconstructed",
            "Children",
        ),
    )
    return Bundle.seal(request.out, card)


def _fit(request: TrainingRequest, slices: NDArray[np.uint8]) -> FinderNetwork:
    torch.manual_seed(request.seed)
    network = FinderNetwork(pretrained=request.pretrained)
    task = Task(
        FINDER,
        lambda rng: draw_batch(rng, slices),
        finder_loss,
        fingerprint=f"{len(slices)} phantom slices, pretrained={request.pretrained}",
        rate=lambda name: 0.5 if name.startswith("encoder") else 1.0,
    )
    steps = max(1, round(_STEPS * request.effort))
    fit(network, task, Schedule(steps, 3e-3, seed=request.seed), request.work)
    return network


def _phantom_slices(request: TrainingRequest, atlas: Anatomy) -> NDArray[np.uint8]:
    count = max(1, round(_SLICES * request.effort))
    cache = request.work / f"slices-{count}-{request.seed}.npy"
    if not cache.exists():
        partial = cache.with_name("partial.npy")
        np.save(partial, scan_slices(np.random.default_rng(request.seed), atlas, count))
        partial.replace(cache)
    slices: NDArray[np.uint8] = np.load(cache, mmap_mode="r")
    return slices
