"""The one training loop: AdamW on a one-cycle schedule, resumable at any step."""

import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import Progress, TextColumn
from torch import Tensor, nn

from condyle_models.errors import CondyleError

_SECONDS_BETWEEN_CHECKPOINTS = 60


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    weight_decay: float = 0.05
    warm_up: float = 0.1
    seed: int = 0


@dataclass(frozen=True)
class Task:
    """What a network is to learn.

    Attributes:
        draw: Makes one batch. All chance comes from the generator, so a resumed run is the same.
        loss: Called with the network and the batch's arrays as tensors.
        fingerprint: Identifies the data. A checkpoint made from other data is not resumed.
        rate: The share of the learning rate that a parameter gets, by its name.
        score: If given, it is asked ten times, and the weights that score highest are kept.
    """

    name: str
    draw: Callable[[np.random.Generator], Sequence[NDArray[Any]]]
    loss: Callable[..., Tensor]
    fingerprint: str
    rate: Callable[[str], float] = lambda _: 1.0
    score: Callable[[nn.Module], float] | None = None


def fit(network: nn.Module, task: Task, schedule: Schedule, work: Path) -> None:
    """Train in place, on the GPU if there is one. The network ends on the CPU, in eval mode."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.to(device)
    optimizer = _optimizer(network, task, schedule)
    checkpoint = work / f"{task.name}.pt"
    identity = f"{task.fingerprint} {schedule} {network}"
    state: dict[str, Any] = {"identity": identity, "step": 0, "best": None, "score": -np.inf}
    if checkpoint.exists() and (saved := torch.load(checkpoint, device))["identity"] == identity:
        network.load_state_dict(saved.pop("network"))
        optimizer.load_state_dict(saved.pop("optimizer"))
        state = saved

    columns = (*Progress.get_default_columns(), TextColumn("loss {task.fields[loss]:.3f}"))
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=1) as progress:
        bar = progress.add_task(task.name, total=schedule.steps, completed=state["step"], loss=0)
        saved_at, recent = time.monotonic(), []
        while state["step"] < schedule.steps:
            recent.append(_step(network, optimizer, task, schedule, state["step"], device))
            state["step"] += 1
            loss = float(np.mean(recent[-50:]))
            progress.update(bar, completed=state["step"], loss=loss)
            last = state["step"] == schedule.steps
            if task.score and (last or state["step"] % max(1, schedule.steps // 10) == 0):
                score = float(task.score(network.eval()))
                if score >= state["score"]:
                    state.update(score=score, best=deepcopy(network.state_dict()))
            if last or time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                parts = {"network": network.state_dict(), "optimizer": optimizer.state_dict()}
                torch.save(state | parts, partial := checkpoint.with_suffix(".partial"))
                partial.replace(checkpoint)
                saved_at = time.monotonic()
                if not progress.console.is_terminal:
                    progress.print(f"{task.name} {state['step']}/{schedule.steps} loss {loss:.4f}")
    if state["best"] is not None:
        network.load_state_dict(state["best"])
    network.cpu().eval()


def predict(network: nn.Module, inputs: NDArray[Any], batch_size: int = 32) -> list[NDArray[Any]]:
    """The network's outputs, in order, as `runtime.network.Network` would give them."""
    device = next(network.parameters()).device
    batches = []
    with torch.inference_mode():
        for batch in torch.as_tensor(inputs, dtype=torch.float32).split(batch_size):
            outputs = network.eval()(batch.to(device))
            batches.append([outputs] if isinstance(outputs, Tensor) else outputs)
    return [torch.cat(parts).cpu().numpy() for parts in zip(*batches, strict=True)]


def _optimizer(network: nn.Module, task: Task, schedule: Schedule) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            decay = schedule.weight_decay if parameter.ndim > 1 else 0.0
            groups.setdefault((task.rate(name), decay), []).append(parameter)
    return torch.optim.AdamW(
        [{"params": p, "share": share, "weight_decay": d} for (share, d), p in groups.items()],
        fused=True,
    )


def _step(
    network: nn.Module,
    optimizer: torch.optim.Optimizer,
    task: Task,
    schedule: Schedule,
    step: int,
    device: torch.device,
) -> float:
    done = (step + 0.5) / schedule.steps
    cycle = min(done / schedule.warm_up, 1.0) * (1 + np.cos(np.pi * done)) / 2
    for group in optimizer.param_groups:
        group["lr"] = float(schedule.learning_rate * cycle * group["share"])
    rng = np.random.default_rng([schedule.seed, step])
    torch.manual_seed(int(rng.integers(2**31)))
    batch = [_on_device(array, device) for array in task.draw(rng)]
    # bfloat16 is several times faster where the hardware has it, and far slower where it has not.
    halved = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    with torch.autocast(device.type, torch.bfloat16, enabled=halved):
        loss = task.loss(network.train(), *batch)
    if not loss.isfinite():
        raise CondyleError(f"training {task.name} diverged at step {step}")
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(network.parameters(), 5.0)
    optimizer.step()
    return loss.item()


def _on_device(array: NDArray[Any], device: torch.device) -> Tensor:
    tensor = torch.from_numpy(np.ascontiguousarray(array)).to(device)
    return tensor.contiguous(memory_format=torch.channels_last) if tensor.ndim == 4 else tensor
