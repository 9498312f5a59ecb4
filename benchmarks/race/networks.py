"""The papers' networks as ONNX files. Random weights cost what trained ones do."""

from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent / ".networks"
# For each pipeline: the network, and the shape of one input.
NETWORKS = {
    "knee": {"resnet152": (3, 224, 224), "legacy_xception": (3, 224, 224)},
    "implant": {"inception_v3": (3, 299, 299), "mobilenetv2_100": (3, 224, 224)},
    "acl": {"resnet101_3d": (20, 224, 224)},
}


def export_missing():
    shapes = {name: shape for networks in NETWORKS.values() for name, shape in networks.items()}
    for name, shape in shapes.items():
        if not (path := FOLDER / f"{name}.onnx").exists():
            import timm

            from condyle_models.acl.training.architectures import PAPER
            from condyle_models.training.export import export

            FOLDER.mkdir(exist_ok=True)
            network = PAPER.build(3, False) if name.endswith("3d") else timm.create_model(name)
            export(network, np.zeros((1, *shape), np.float32), path)
