"""An 8-bit twin of an exported network, which a CPU runs about three times as fast."""

import logging
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

from condyle_models.runtime.bundle import eight_bit_twin
from condyle_models.runtime.network import Compute, Network


class _Batches(CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, batches: Iterable[NDArray[Any]]) -> None:
        self._feeds = ({"input": np.asarray(batch, np.float32)} for batch in batches)

    def get_next(self) -> dict[str, NDArray[np.float32]] | None:
        return next(self._feeds, None)


def quantize(path: Path, batches: Iterable[NDArray[Any]]) -> Network:
    """Write the twin beside `path`, and load it. `batches` set the range of each layer's values."""
    twin = path.with_name(eight_bit_twin(path.name))
    logging.getLogger().addFilter(_is_not_advice)
    with tempfile.TemporaryDirectory() as scratch:
        # Loading casts the stored half-precision weights back, which the quantizer needs.
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = f"{scratch}/plain.onnx"
        onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        quantize_static(
            options.optimized_model_filepath,
            twin,
            _Batches(batches),
            op_types_to_quantize=["Conv", "Relu", "Add", "MaxPool"],
            per_channel=True,
            reduce_range=True,  # With an eighth bit, sums would overflow on x86 without VNNI.
            activation_type=QuantType.QUInt8,
            extra_options={"CalibMovingAverage": True},  # One outlier must not coarsen the steps.
        )
    return Network(twin.read_bytes(), Compute())


def _is_not_advice(record: logging.LogRecord) -> bool:
    """The quantizer asks for the pre-processing that has been done here, and for signed values."""
    return record.module != "quantize"
