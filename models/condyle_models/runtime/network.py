"""One ONNX network, loaded and warm."""

import os
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import onnxruntime
from numpy.typing import NDArray


def usable_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Compute:
    """Where networks run. Without a thread count they take the CPUs this process may use."""

    device: Literal["cpu"] = "cpu"
    threads: int | None = None


class Network:
    """Takes one float32 array, batch first, and returns the graph's outputs in order."""

    def __init__(self, model: bytes, compute: Compute) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = compute.threads or min(usable_cpus(), 4)
        # Idle threads that spin would take the cores from the listener and the other networks.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        (self._input,) = self._session.get_inputs()
        shape = [size if isinstance(size, int) else 1 for size in self._input.shape]
        self(np.zeros(shape, np.float32))

    def __call__(self, batch: NDArray[Any]) -> list[NDArray[np.float32]]:
        feed = {self._input.name: np.ascontiguousarray(batch, np.float32)}
        outputs: list[NDArray[np.float32]] = self._session.run(None, feed)
        return outputs


def softmax(logits: NDArray[Any], temperature: float = 1.0) -> NDArray[np.float64]:
    """Scores that sum to one along the last axis."""
    scaled = np.asarray(logits, np.float64) / temperature
    scores: NDArray[np.float64] = np.exp(scaled - scaled.max(axis=-1, keepdims=True))
    scores /= scores.sum(axis=-1, keepdims=True)
    return scores
