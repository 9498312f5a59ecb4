"""A bundle's ONNX file as a network that can learn again, whatever its architecture."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from torch import Tensor, nn

from condyle_models.errors import CondyleError
from condyle_models.training.export import HALVED, check_agreement, write_checked
from condyle_models.training.operators import OPERATORS

_LAYERS = ("Conv", "Gemm", "MatMul")
_LAST_LAYER_RATE = 10
_LEAST_SCALE = 1e-3


class Revived(nn.Module):
    """Runs the graph with torch. Its parameters are changes to the weights, and start at zero.

    A change is measured in its filter's own size, since folding the batch norms has left filters
    of very different sizes. Weight decay therefore pulls towards the original weights.
    """

    def __init__(self, content: bytes, examples: NDArray[Any]) -> None:
        super().__init__()
        self._model = onnx.load_from_string(content)
        graph = self._model.graph
        self._nodes = [
            (node, {one.name: _attribute(one) for one in node.attribute})
            for node in graph.node
            if not any(name.endswith(HALVED) for name in node.input)
        ]
        if unknown := {node.op_type for node in graph.node} - {*OPERATORS, "Constant"}:
            raise CondyleError(f"a network with {', '.join(sorted(unknown))} cannot be fine-tuned")
        self._names = [tensor.name.removesuffix(HALVED) for tensor in graph.initializer]
        last = self._last_layers(graph.output[0].name)
        self.changes = nn.ParameterList()
        for index, tensor in enumerate(graph.initializer):
            start = _tensor(tensor)
            learns = start.is_floating_point()
            self.changes.append(nn.Parameter(torch.zeros_like(start), requires_grad=learns))
            self.register_buffer(f"start{index}", start, persistent=False)
            scale = _scale(start, last=self._names[index] in last) if learns else start * 0
            self.register_buffer(f"scale{index}", scale, persistent=False)
        check_agreement(self, content, examples, "the network, loaded for fine-tuning,")

    def forward(self, batch: Tensor) -> tuple[Tensor, ...]:
        values = self._run(batch)
        return tuple(values[output.name] for output in self._model.graph.output)

    def operand(self, weight: str, batch: NDArray[Any]) -> NDArray[Any]:
        """What the graph combines a named weight with."""
        node = next(node for node, _ in self._nodes if weight in node.input)
        with torch.inference_mode():
            return self._run(torch.as_tensor(batch, dtype=torch.float32))[node.input[0]].numpy()

    def assign(self, weight: str, values: NDArray[Any]) -> None:
        index = self._names.index(weight)
        self.get_buffer(f"start{index}").copy_(torch.from_numpy(values))
        self.changes[index].data.zero_()

    def save(self, examples: NDArray[Any], path: Path) -> None:
        """Write the same graph with the new weights, if ONNX Runtime agrees on `examples`."""
        for tensor, weight in zip(self._model.graph.initializer, self._weights(), strict=True):
            stored = weight.detach().numpy().astype(numpy_helper.to_array(tensor).dtype)
            tensor.CopyFrom(numpy_helper.from_array(stored, tensor.name))
        write_checked(self, self._model.SerializeToString(), examples, path)

    def _weights(self) -> list[Tensor]:
        return [
            self.get_buffer(f"start{index}") + self.get_buffer(f"scale{index}") * change
            for index, change in enumerate(self.changes)
        ]

    def _run(self, batch: Tensor) -> dict[str, Tensor]:
        values = dict(zip(self._names, self._weights(), strict=True))
        values[self._model.graph.input[0].name] = batch
        for node, attributes in self._nodes:
            if node.op_type == "Constant":
                # Shapes and indices stay on the CPU, where they are read.
                value = attributes["value"]
                value = value.to(batch.device) if value.is_floating_point() else value
            else:
                value = OPERATORS[node.op_type](*map(values.get, node.input), **attributes)
            values[node.output[0]] = value
        return values

    def _last_layers(self, value: str) -> set[str]:
        """The inputs of the layers that lead to a value with no other layer between."""
        node = next((node for node, _ in self._nodes if value in node.output), None)
        if node is None:
            return {value}
        if node.op_type in _LAYERS:
            return set(node.input)
        if node.op_type == "Shape":
            return set()
        return set().union(*map(self._last_layers, node.input))


def _tensor(stored: onnx.TensorProto) -> Tensor:
    values = numpy_helper.to_array(stored)
    return torch.from_numpy(values.astype(np.float32 if values.dtype.kind == "f" else values.dtype))


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = helper.get_attribute_value(attribute)
    return _tensor(value) if isinstance(value, onnx.TensorProto) else value


def _scale(weight: Tensor, *, last: bool) -> Tensor:
    """The last layer moves faster, so that it settles before its errors disturb the rest."""
    if last:
        fan_in = weight.numel() / min(weight.shape[:2]) if weight.ndim > 1 else 1
        return _LAST_LAYER_RATE * weight.square().mean().sqrt().clamp(min=fan_in**-0.5)
    within = tuple(range(weight.ndim > 1, weight.ndim))
    return weight.square().mean(within, keepdim=True).sqrt().clamp(min=_LEAST_SCALE)
