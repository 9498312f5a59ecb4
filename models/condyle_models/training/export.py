"""From torch to ONNX, checked."""

import io
import warnings
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from torch import nn

from condyle_models.errors import CondyleError
from condyle_models.runtime.bundle import eight_bit_twin
from condyle_models.runtime.network import Compute, Network
from condyle_models.training.trainer import predict

HALVED = ".float16"
_TOLERANCE = 0.02
_SMALLEST_HALVED = 1024


def export(
    network: nn.Module, examples: NDArray[Any], path: Path, *, free_axes: tuple[int, ...] = (0,)
) -> None:
    """Write a network, if ONNX Runtime agrees with torch on `examples`. Free axes take any size."""
    network = deepcopy(network).cpu().eval()
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            (torch.as_tensor(examples[:2], dtype=torch.float32),),
            buffer,  # type: ignore[arg-type]
            input_names=["input"],
            dynamic_axes={"input": {axis: f"axis_{axis}" for axis in free_axes}},
            opset_version=20,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    _halve_weights(model.graph)
    write_checked(network, model.SerializeToString(), examples, path)


def write_checked(network: nn.Module, content: bytes, examples: NDArray[Any], path: Path) -> None:
    """The 8-bit twin of earlier weights goes, or it would run in place of these."""
    check_agreement(network, content, examples, path.name)
    path.with_name(eight_bit_twin(path.name)).unlink(missing_ok=True)
    path.write_bytes(content)


def check_agreement(network: nn.Module, content: bytes, examples: NDArray[Any], name: str) -> None:
    exported = Network(content, Compute(threads=1))(examples)
    for ours, theirs in zip(predict(network, examples), exported, strict=True):
        error = np.abs(ours - theirs).max() / max(1.0, np.abs(ours).max())
        if not error <= _TOLERANCE:
            raise CondyleError(f"{name} differs between torch and ONNX Runtime by {error:.1%}")


def _halve_weights(graph: onnx.GraphProto) -> None:
    """Store large weights as float16. ONNX Runtime casts them back once, as it loads."""
    for tensor in graph.initializer:
        values = numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values.size >= _SMALLEST_HALVED:
            name, stored = tensor.name, tensor.name + HALVED
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), stored))
            cast = helper.make_node("Cast", [stored], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)
