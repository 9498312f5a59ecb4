from copy import deepcopy

import pytest
import timm
import torch

from condyle_models.acl.training.grader_networks import VolumeGrader, inflate
from condyle_models.errors import CondyleError


def test_the_3d_network_is_the_size_of_the_papers():
    with torch.device("meta"):
        network = VolumeGrader(3, pretrained=False)
    assert sum(p.numel() for p in network.parameters()) == pytest.approx(87_314_176, rel=1e-4)


def test_an_inflated_block_gives_equal_slices_what_the_flat_one_gave_one():
    torch.manual_seed(0)
    flat = timm.create_model("resnet18", zero_init_last=False).layer1.eval()
    picture = torch.randn(1, 64, 6, 6)

    deep = inflate(deepcopy(flat)).eval()(picture[:, :, None].repeat(1, 1, 9, 1, 1))

    torch.testing.assert_close(deep[:, :, 4], flat(picture), atol=1e-4, rtol=1e-4)


def test_video_weights_in_colour_are_taken_as_a_start(tmp_path):
    video = VolumeGrader(3, False, width=2).body.state_dict()
    video |= {"conv1.weight": torch.ones(64, 3, 7, 7, 7), "fc.weight": torch.ones(101, 64)}
    torch.save({"state_dict": {f"module.{k}": v for k, v in video.items()}}, tmp_path / "video.pth")
    network = VolumeGrader(3, False, width=2)

    network.load_body(tmp_path / "video.pth")

    assert (network.body.conv1.weight == 3).all()
    assert network.body.layer4[2].conv2.weight.equal(video["layer4.2.conv2.weight"])


def test_another_networks_weights_are_refused(tmp_path):
    torch.save({"conv1.weight": torch.ones(64, 3, 7, 7, 7)}, tmp_path / "other.pth")
    with pytest.raises(CondyleError, match="does not hold this network's weights"):
        VolumeGrader(3, False, width=2).load_body(tmp_path / "other.pth")
