import numpy as np
import pytest
import timm
import torch
from torch import nn

from condyle_models.acl.training.grader_networks import VolumeGrader
from condyle_models.errors import CondyleError
from condyle_models.runtime.network import Compute, Network
from condyle_models.taper.networks import SingleConvolution
from condyle_models.training.export import export
from condyle_models.training.revival import Revived
from condyle_models.training.trainer import predict

SMALL = {"depths": (1, 1, 1, 1), "dims": (8, 16, 16, 32), "num_classes": 3}
IMAGES = (2, 3, 60, 60)
NETWORKS = {
    "convnext": (lambda: timm.create_model("convnext_tiny", **SMALL), IMAGES),
    "convnext v2": (lambda: timm.create_model("convnextv2_atto", **SMALL), IMAGES),
    "mobilenet": (lambda: timm.create_model("mobilenetv3_small_050", num_classes=3), IMAGES),
    "3D resnet": (lambda: VolumeGrader(3, False, width=2), (2, 8, 32, 32)),
    "one convolution": (lambda: SingleConvolution(60), IMAGES),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_an_exported_network_comes_back_learns_and_is_saved(name, tmp_path):
    torch.manual_seed(0)
    build, shape = NETWORKS[name]
    network, batch = build(), np.random.default_rng(0).normal(size=shape).astype(np.float32)
    export(network, batch, tmp_path / "before.onnx")
    content = (tmp_path / "before.onnx").read_bytes()
    revived = Revived(content, batch)
    (before, *_) = Network(content, Compute())(batch)
    assert predict(revived, batch)[0] == pytest.approx(before, abs=1e-4)

    optimizer = torch.optim.Adam(revived.parameters(), 1e-3)
    revived(torch.from_numpy(batch))[0].sum().backward()
    optimizer.step()
    revived.save(batch, tmp_path / "after.onnx")
    (after, *_) = Network((tmp_path / "after.onnx").read_bytes(), Compute())(batch)
    assert after.sum() < before.sum()


def test_an_unknown_operator_is_named(tmp_path):
    batch = np.ones((2, 4), np.float32)
    export(nn.Sequential(nn.Linear(4, 4), nn.Softplus()), batch, tmp_path / "odd.onnx")
    with pytest.raises(CondyleError, match="Softplus cannot be fine-tuned"):
        Revived((tmp_path / "odd.onnx").read_bytes(), batch)
