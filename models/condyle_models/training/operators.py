"""ONNX's operators (opset 20) in torch, as far as `export` writes them for image networks.

Each takes the node's inputs, with None for one left out, and its attributes by their ONNX names.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import torch
from onnx import TensorProto
from torch import Tensor
from torch.nn import functional

_TYPES = {
    TensorProto.FLOAT: torch.float32,
    TensorProto.INT64: torch.int64,
    TensorProto.BOOL: torch.bool,
}


def _conv(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    strides: list[int],
    pads: list[int],
    dilations: list[int],
    group: int,
    **_: Any,
) -> Tensor:
    convolve = functional.conv3d if x.ndim == 5 else functional.conv2d
    return convolve(x, weight, bias, strides, pads[: len(strides)], dilations, group)


def _pool(kind: str) -> Callable[..., Tensor]:
    def pool(
        x: Tensor, *, kernel_shape: list[int], strides: list[int], pads: list[int], **more: Any
    ) -> Tensor:
        flags = {k: bool(more[k]) for k in ("ceil_mode", "count_include_pad") if k in more}
        function = getattr(functional, f"{kind}_pool{len(strides)}d")
        pooled: Tensor = function(x, kernel_shape, strides, pads[: len(strides)], **flags)
        return pooled

    return pool


def _reduce(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def reduce(x: Tensor, axes: Tensor | None = None, *, keepdims: int = 1, **_: Any) -> Tensor:
        over = tuple(range(x.ndim) if axes is None else axes.tolist())
        return function(x, dim=over, keepdim=bool(keepdims))

    return reduce


def _gemm(x: Tensor, weight: Tensor, bias: Tensor | None = None, **attributes: Any) -> Tensor:
    return functional.linear(x, weight if attributes.get("transB") else weight.T, bias)


def _batch_norm(x: Tensor, *weights: Tensor, epsilon: float, **_: Any) -> Tensor:
    scale, bias, mean, variance = weights
    return functional.batch_norm(x, mean.detach(), variance.detach(), scale, bias, eps=epsilon)


def _slice(
    x: Tensor, starts: Tensor, ends: Tensor, axes: Tensor, steps: Tensor | None = None
) -> Tensor:
    strides = [1] * len(axes) if steps is None else steps.tolist()
    for start, end, axis, step in zip(starts, ends, axes.tolist(), strides, strict=True):
        kept = range(x.shape[axis])[int(start) : int(end) : step]
        x = x.index_select(axis, torch.tensor(kept, device=x.device))
    return x


def _pad(x: Tensor, pads: Tensor, value: Tensor | None = None, *, mode: bytes) -> Tensor:
    widths = pads.reshape(2, -1).T.flip(0).flatten().tolist()
    return functional.pad(x, widths, mode.decode(), None if value is None else float(value))


def _reshape(x: Tensor, shape: Tensor, **_: Any) -> Tensor:
    return x.reshape([size or x.shape[axis] for axis, size in enumerate(shape.tolist())])


def _unsqueeze(x: Tensor, axes: Tensor) -> Tensor:
    rank = x.ndim + len(axes)
    for axis in sorted(axis % rank for axis in axes.tolist()):
        x = x.unsqueeze(axis)
    return x


def _divide(a: Tensor, b: Tensor) -> Tensor:
    return torch.div(a, b, rounding_mode=None if a.is_floating_point() else "trunc")


def _gather(x: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
    axis %= x.ndim
    picked = x.index_select(axis, indices.flatten().to(x.device) % x.shape[axis])
    return picked.reshape((*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]))


OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Abs": torch.abs,
    "Add": operator.add,
    "AveragePool": _pool("avg"),
    "BatchNormalization": _batch_norm,
    "Cast": lambda x, to: x.to(_TYPES[to]),
    "Clip": torch.clamp,
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "ConstantOfShape": lambda shape, value: value.reshape(()).expand(shape.tolist()),
    "Conv": _conv,
    "Div": _divide,
    "Erf": torch.erf,
    "Exp": torch.exp,
    "Flatten": lambda x, axis=1: x.reshape(math.prod(x.shape[:axis]), -1),
    "Gather": _gather,
    "Gelu": lambda x, approximate=b"none": functional.gelu(x, approximate=approximate.decode()),
    "Gemm": _gemm,
    "GlobalAveragePool": lambda x: x.mean(tuple(range(2, x.ndim)), keepdim=True),
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: (alpha * x + beta).clamp(0, 1),
    "HardSwish": functional.hardswish,
    "Identity": lambda x: x,
    "LayerNormalization": lambda x, scale, bias=None, *, axis, epsilon: functional.layer_norm(
        x, x.shape[axis:], scale, bias, epsilon
    ),
    "Log": torch.log,
    "LogSoftmax": lambda x, axis=-1: x.log_softmax(axis),
    "MatMul": torch.matmul,
    "MaxPool": _pool("max"),
    "Mul": operator.mul,
    "Neg": torch.neg,
    "Pad": _pad,
    "Pow": torch.pow,
    "ReduceL2": _reduce(torch.linalg.vector_norm),
    "ReduceMax": _reduce(torch.amax),
    "ReduceMean": _reduce(torch.mean),
    "ReduceSum": _reduce(torch.sum),
    "Relu": torch.relu,
    "Reshape": _reshape,
    "Shape": lambda x: torch.tensor(x.shape),
    "Sigmoid": torch.sigmoid,
    "Slice": _slice,
    "Softmax": lambda x, axis=-1: x.softmax(axis),
    "Sqrt": torch.sqrt,
    "Squeeze": lambda x, axes: x.squeeze(axes.tolist()),
    "Sub": operator.sub,
    "Tanh": torch.tanh,
    "Transpose": lambda x, perm: x.permute(perm),
    "Unsqueeze": _unsqueeze,
}
