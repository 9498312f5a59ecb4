"""Times the router and the knee pipeline against the two networks of the published method.

    .venv/bin/python benchmarks/knee_networks.py

Both sides start from the same decoded film, run in ONNX Runtime with the same threads, and take
turns, so that a busy machine slows them alike. Condyle's time includes its key image. The paper's
ResNet-152 and Xception have random weights, which run as fast as trained ones.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from condyle_models.imaging.radiograph import Radiograph
from condyle_models.knee.judge import Judge
from condyle_models.knee.options import KneeOptions
from condyle_models.knee.paper.systems import DISCRIMINATOR, prepare
from condyle_models.knee.paper.training import SIDE_PX, build
from condyle_models.knee.simulation import draw_knee
from condyle_models.routing import Router
from condyle_models.runtime.network import Compute, Network
from condyle_models.runtime.shelf import Shelf
from condyle_models.training.export import export

TARGET_RATIO = 1 / 3


def paper_network(name: str, image: np.ndarray, compute: Compute) -> Network:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "network.onnx"
        export(build(name, pretrained=False), image[None], path)
        return Network(path.read_bytes(), compute)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--threads", type=int, help="default: as in service")
    arguments = parser.parse_args()
    compute = Compute(threads=arguments.threads)

    knee = draw_knee(np.random.default_rng(0), posterior_offset_mm=14, mm_per_px=0.1)
    film = Radiograph.from_array(knee.film, knee.mm_per_px)
    shelf = Shelf.open(compute=compute)
    router, judge = Router(shelf["router"]), Judge(shelf, KneeOptions())
    if (router.route(film).pipeline, judge.analyze(film).finding.label) != ("knee", "reject"):
        raise SystemExit("the film did not take the whole path, so its time would mean nothing")
    image = prepare(film, SIDE_PX)
    discriminator = paper_network(DISCRIMINATOR, image, compute)
    classifier = paper_network("classifier", image, compute)

    steps = {
        "router": lambda: router.route(film),
        "knee pipeline": lambda: judge.analyze(film).picture(),
        "ResNet-152": lambda: discriminator(image[None]),
        "Xception": lambda: classifier(image[None]),
    }
    times_ms: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(arguments.rounds):
        for name, step in steps.items():
            start = time.perf_counter()
            step()
            times_ms[name].append((time.perf_counter() - start) * 1000)

    medians = [statistics.median(times) for times in times_ms.values()]
    for name, median in zip(steps, medians, strict=True):
        print(f"{name:<14}{median:7.1f} ms")
    ratio = sum(medians[:2]) / sum(medians[2:])
    print(f"ratio {ratio:.2f}: {'under' if ratio < TARGET_RATIO else 'NOT under'} a third")


if __name__ == "__main__":
    main()
