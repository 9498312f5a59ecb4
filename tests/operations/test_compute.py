import os

import pytest

from condyle_models.errors import CondyleError
from condyle_models.runtime import network
from condyle_models.runtime.cpus import usable_cpus
from condyle_models.runtime.shelf import Shelf

V1 = "4:memory:/a\n1:cpu,cpuacct:/docker/abc\n"
V1_PERIOD = {"cpu,cpuacct/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "cpus"),
    [
        ("0::/\n", {"cpu.max": "150000 100000\n"}, 2),
        ("0::/\n", {"cpu.max": "max 100000\n"}, 64),
        ("0::/\n", {"cpu.max": "9900000 100000\n"}, 64),
        ("0::/a/b\n", {"a/b/cpu.max": "max 100000\n", "a/cpu.max": "20000 100000\n"}, 1),
        (V1, {"cpu,cpuacct/cpu.cfs_quota_us": "300000\n", **V1_PERIOD}, 3),
        (V1, {"cpu,cpuacct/cpu.cfs_quota_us": "-1\n", **V1_PERIOD}, 64),
        (None, {}, 64),
    ],
)
def test_a_quota_bounds_the_cpus_of_a_large_host(tmp_path, monkeypatch, groups, files, cpus):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    contents = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (contents | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert usable_cpus(tmp_path) == cpus


@pytest.mark.parametrize(("factor", "passes"), [(1.001, True), (1.2, False), (float("nan"), False)])
def test_a_gpu_must_give_the_outputs_of_the_cpu(monkeypatch, factor, passes):
    class StandIn(network.onnxruntime.InferenceSession):
        def run(self, *arguments):
            return [output * factor for output in super().run(*arguments)]

    def on_the_cpu(model, options):
        return StandIn(model, options, ["CPUExecutionProvider"])

    monkeypatch.setattr(network, "_cuda_session", on_the_cpu)
    bundle = Shelf.open(compute=network.Compute("cuda", threads=1))["router"]
    if passes:
        assert isinstance(bundle.network("router.onnx")._session, StandIn)
    else:
        with pytest.raises(CondyleError, match="differs from the CPU's"):
            bundle.network("router.onnx")
