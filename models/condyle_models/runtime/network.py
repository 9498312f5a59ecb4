"""One ONNX network, loaded and warm."""

import io
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from condyle_models.errors import CondyleError
from condyle_models.runtime.cpus import default_threads, usable_cpus

__all__ = ["Compute", "Network", "softmax", "usable_cpus"]

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_CUDA_OPTIONS = {
    # TF32 keeps 10 bits of a mantissa, and the cards' figures were measured with 23.
    "use_tf32": "0",
    # The default times every algorithm again for each new input size.
    "cudnn_conv_algo_search": "HEURISTIC",
}
_TOLERANCE = 0.01


@dataclass(frozen=True)
class Compute:
    """Where networks run. Without a thread count they take the CPUs this process may use."""

    device: Literal["cpu", "cuda"] = "cpu"
    threads: int | None = None


class Network:
    """Takes one float32 array, batch first, and returns the graph's outputs in order."""

    def __init__(self, model: bytes, compute: Compute) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = compute.threads or default_threads()
        # Threads that spin on between runs would take the cores from the listener and other work.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(model, options, [_CPU])
        (self._input,) = self._session.get_inputs()
        shape = [size if isinstance(size, int) else 1 for size in self._input.shape]
        probe = np.random.default_rng(0).random(shape, np.float32)
        reference = self(probe)
        if compute.device == "cuda":
            self._session = _cuda_session(model, options)
            self._check(probe, reference)

    def __call__(self, batch: NDArray[Any]) -> list[NDArray[np.float32]]:
        feed = {self._input.name: np.ascontiguousarray(batch, np.float32)}
        outputs: list[NDArray[np.float32]] = self._session.run(None, feed)
        return outputs

    def _check(self, probe: NDArray[np.float32], reference: list[NDArray[np.float32]]) -> None:
        """The GPU must give what the CPU gave, on which the model was evaluated."""
        try:
            outputs = self(probe)
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise CondyleError(f"a model does not run on the GPU: {error}") from error
        for ours, expected in zip(outputs, reference, strict=True):
            difference = np.abs(ours - expected).max() / max(1.0, np.abs(expected).max())
            if not difference <= _TOLERANCE:
                raise CondyleError(f"the GPU's output differs from the CPU's by {difference:.1%}")


def _cuda_session(model: bytes, options: Any) -> Any:
    """Left to itself, ONNX Runtime falls back to the CPU with no more than a warning."""
    missing = "CUDA was asked for and is not available"
    if _CUDA not in onnxruntime.get_available_providers():
        raise CondyleError(f"{missing}: this build of ONNX Runtime has no CUDA provider")
    complaint = _load_cuda_libraries()
    try:
        providers = [(_CUDA, _CUDA_OPTIONS), _CPU]
        session = onnxruntime.InferenceSession(model, options, providers, enable_fallback=0)
    except Exception as error:  # ONNX Runtime's errors share no other base.
        raise CondyleError(f"{missing}: {error}") from error
    if _CUDA not in session.get_providers():
        cause = complaint or "ONNX Runtime fell back to the CPU"
        raise CondyleError(f"{missing}: {cause} (it needs the `gpu` extra and NVIDIA's driver)")
    return session


@cache
def _load_cuda_libraries() -> str:
    """Load those that pip installed. Gives the first complaint, which it would otherwise print."""
    onnxruntime.set_default_logger_severity(4)  # Its own lines would break up the JSON log.
    with redirect_stdout(io.StringIO()) as printed:
        onnxruntime.preload_dlls()
    return printed.getvalue().partition("\n")[0]


def softmax(logits: NDArray[Any], temperature: float = 1.0) -> NDArray[np.float64]:
    """Scores that sum to one along the last axis."""
    scaled = np.asarray(logits, np.float64) / temperature
    scores: NDArray[np.float64] = np.exp(scaled - scaled.max(axis=-1, keepdims=True))
    scores /= scores.sum(axis=-1, keepdims=True)
    return scores
