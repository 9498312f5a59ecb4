import numpy as np
import pytest
import torch
from torch import nn

from condyle_models.runtime import network as runtime
from condyle_models.runtime.bundle import Bundle
from condyle_models.runtime.network import Compute, Network
from condyle_models.runtime.shelf import Shelf
from condyle_models.training.export import export
from condyle_models.training.quantization import quantize
from condyle_models.training.revival import Revived

BATCHES = np.random.default_rng(0).normal(size=(5, 2, 3, 24, 24)).astype(np.float32)


@pytest.fixture
def path(tmp_path):
    torch.manual_seed(0)
    layers = nn.Sequential(nn.Conv2d(3, 16, 3), nn.ReLU(), nn.Conv2d(16, 16, 3))
    export(layers, BATCHES[0], tmp_path / "small.onnx")
    return tmp_path / "small.onnx"


def served(path, device="cpu"):
    Bundle.seal(path.parent, Shelf.open()["router"].card)
    return Bundle.open(path.parent, Compute(device)).network(path.name)(BATCHES[0])[0]


def test_a_cpu_runs_the_twin_and_a_gpu_the_original(path, monkeypatch):
    def on_the_cpu(model, options):
        return runtime.onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    monkeypatch.setattr(runtime, "_cuda_session", on_the_cpu)
    (exact,) = Network(path.read_bytes(), Compute())(BATCHES[0])
    (rounded,) = quantize(path, BATCHES[1:])(BATCHES[0])
    assert 0 < np.linalg.norm(rounded - exact) < 0.05 * np.linalg.norm(exact)
    assert np.array_equal(served(path), rounded)
    assert np.array_equal(served(path, "cuda"), exact)


def test_new_weights_are_not_hidden_by_the_twin_of_the_old(path):
    quantize(path, BATCHES)
    revived = Revived(path.read_bytes(), BATCHES[0])
    for change in revived.changes:
        change.data += 1
    revived.save(BATCHES[0], path)
    assert np.array_equal(served(path), Network(path.read_bytes(), Compute())(BATCHES[0])[0])
