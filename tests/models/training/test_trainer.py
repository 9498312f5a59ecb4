import numpy as np
import pytest
import torch
from torch import nn

from condyle_models.errors import CondyleError
from condyle_models.runtime.network import Compute, Network, softmax
from condyle_models.training import trainer
from condyle_models.training.export import export
from condyle_models.training.statistics import assign_folds, fit_temperature
from condyle_models.training.trainer import Schedule, Task, fit, predict

POINTS = np.random.default_rng(0).normal(size=(200, 4)).astype(np.float32)


def trained(work, fingerprint="points", stop_after=None):
    drawn = []

    def draw(rng):
        if len(drawn) == stop_after:
            raise KeyboardInterrupt
        drawn.append(batch := POINTS[rng.integers(200, size=32)])
        return batch, (batch[:, 0] > 0).astype(np.int64)

    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(4, 512), nn.ReLU(), nn.Dropout(0.1), nn.Linear(512, 2))
    task = Task("sign", draw, lambda n, x, y: nn.functional.cross_entropy(n(x), y), fingerprint)
    work.mkdir(exist_ok=True)
    fit(network, task, Schedule(steps=30, learning_rate=0.01), work)
    return network, len(drawn)


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    whole, _ = trained(tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path / "parts", stop_after=10)
    resumed, steps = trained(tmp_path / "parts")
    assert steps == 20
    assert np.array_equal(predict(whole, POINTS), predict(resumed, POINTS))
    assert trained(tmp_path / "parts", fingerprint="other data")[1] == 30


def test_the_export_gives_what_was_learnt(tmp_path):
    export(trained(tmp_path)[0], POINTS, tmp_path / "a.onnx")
    (logits,) = Network((tmp_path / "a.onnx").read_bytes(), Compute())(POINTS)
    assert (logits.argmax(1) == (POINTS[:, 0] > 0)).mean() > 0.95


def test_an_export_that_differs_from_torch_is_refused(tmp_path):
    class Untraceable(nn.Linear):
        def forward(self, batch):
            return super().forward(batch) * float(len(batch))

    with pytest.raises(CondyleError, match="differs"):
        export(Untraceable(4, 2), POINTS, tmp_path / "a.onnx")
    assert not (tmp_path / "a.onnx").exists()


def test_folds_never_split_a_group():
    groups = [str(number // 3) for number in range(90)]
    folds = assign_folds([int(group) % 2 for group in groups], groups, 5)
    assert set(folds) == set(range(5))
    assert len(set(zip(groups, folds, strict=True))) == 30


def test_calibration_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(4000, 3)) * 2
    truth = np.array([rng.choice(3, p=scores) for scores in softmax(logits)])
    assert fit_temperature(logits * 3, truth) == pytest.approx(3, rel=0.1)
