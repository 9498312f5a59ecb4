"""The ACL finder and grader against the paper's 3D ResNet-101, all in ONNX Runtime.

    .venv/bin/python benchmarks/acl_networks.py [--series FOLDER] [--threads N]

Ours is timed from decoded slices to a grade, so it includes the search for the ligament and all
resampling. The paper's is its network alone, with random weights, which cost what trained ones do.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from condyle_models.acl.finder import FINDER, FINDER_FILE, Finder
from condyle_models.acl.frames import read_series
from condyle_models.acl.grader import GRADES, Grader
from condyle_models.acl.phantom.study import SAGITTAL_PD, draw_study
from condyle_models.acl.rules import SeriesRules
from condyle_models.acl.selection import select
from condyle_models.acl.training.architectures import PAPER
from condyle_models.acl.volume import Volume
from condyle_models.runtime.network import Compute, Network
from condyle_models.runtime.shelf import Shelf
from condyle_models.training.export import export


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the ACL networks against the paper's.")
    parser.add_argument("--series", type=Path, help="a folder of knee MR; by default a phantom")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    compute = Compute(threads=arguments.threads)

    with TemporaryDirectory() as scratch:
        files = arguments.series.glob("*") if arguments.series else write_phantom(Path(scratch))
        stack = select(read_series(files)[0], SeriesRules()).knees[0][0].stack
        volume = Volume.from_stack(stack)
        runs = {
            "finder and grader": ours(volume, compute),
            "3D ResNet-101": papers(Path(scratch), compute),
        }
        for run in runs.values():
            run()
        # Turn and turn about, so that other load on the machine falls on both alike.
        rounds = [[seconds(run) for run in runs.values()] for _ in range(arguments.rounds)]

    medians = np.median(rounds, axis=0)
    print(f"{len(volume)} slices, {arguments.threads} thread(s), median of {arguments.rounds}")
    print(f"{'':20}{'wall':>8}{'CPU':>8}")
    for name, (wall, cpu) in zip(runs, 1000 * medians, strict=True):
        print(f"{name:20}{wall:8.0f}{cpu:8.0f} ms")
    print("{:20}{:8.1f}{:8.1f}".format("ratio", *(medians[1] / medians[0])))


def ours(volume: Volume, compute: Compute) -> Callable[[], object]:
    shelf = Shelf.open(compute=compute)
    finder, grader = Finder(shelf[FINDER].network(FINDER_FILE)), Grader(shelf["acl"])

    def run() -> object:
        ligament = finder.search(volume).ligament
        if ligament is None:
            raise SystemExit("the finder sees no ligament in this series")
        return grader.grade(volume, ligament)

    return run


def papers(scratch: Path, compute: Compute) -> Callable[[], object]:
    shape = (1, PAPER.view.slices, PAPER.view.side_px, PAPER.view.side_px)
    slab = np.random.default_rng(0).standard_normal(shape, np.float32)
    export(PAPER.build(len(GRADES), False), slab, path := scratch / "paper.onnx")
    network = Network(path.read_bytes(), compute)
    return lambda: network(slab)


def write_phantom(folder: Path) -> list[Path]:
    for image in draw_study(np.random.default_rng(0), plans=[SAGITTAL_PD]):
        image.save_as(folder / f"{image.InstanceNumber}.dcm", enforce_file_format=True)
    return list(folder.iterdir())


def seconds(run: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    run()
    return time.perf_counter() - wall, time.process_time() - cpu


if __name__ == "__main__":
    main()
