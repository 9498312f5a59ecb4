"""What the shipped taper model says of new stems, and of pictures that show no taper.

python -m benchmarks.taper ../shared/data
"""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_images

from condyle_models.analyzer import Analyzer
from condyle_models.batch import analyze_files
from condyle_models.imaging.discovery import find_images
from condyle_models.imaging.files import read_picture
from condyle_models.runtime.shelf import Shelf
from condyle_models.taper.rendered_set import write_stems
from condyle_models.training.table import read_cases

COUNT = 200


def others(data, rng):
    """Films are tinted, since grey alone would turn them away."""
    films = find_images([data / name for name in ("shoulder-implants", "fracatlas", "unifesp")])
    for path in rng.choice(films, COUNT, replace=False):
        yield "tinted radiograph", read_picture(path)[..., None] * rng.uniform(0.9, 1, 3)
    scenes = load_sample_images().images
    for number in range(COUNT):
        side = rng.integers(128, 400)
        top, left = rng.integers(427 - side), rng.integers(640 - side)
        yield "crop of a scene", scenes[number % 2][top : top + side, left : left + side]


def main(data, folder):
    analyzer, tally, seconds = Analyzer(Shelf.open(test_mode=True)), Counter(), []
    stems = {}
    for case in read_cases(write_stems(folder, 40, seed=1, size_px=1200)):
        stems.setdefault(case.group, []).append(case)
        (routed,) = analyze_files(analyzer, [case.file])
        tally["rendered view, routed to", routed.finding.pipeline] += 1
    for cases in stems.values():
        started = time.process_time()
        (stem,) = analyze_files(analyzer, [case.file for case in cases], one_stem=True)
        if stem.picture:
            stem.picture()
        seconds.append(time.process_time() - started)
        truth = "severe" if any(case.label == "severe" for case in cases) else "mild"
        tally[f"{truth} stem", stem.finding.label] += 1
    for kind, pixels in others(data, np.random.default_rng(0)):
        Image.fromarray(pixels.astype(np.uint8)).save(path := folder / "other.jpg", quality=92)
        (analysis,) = analyze_files(analyzer, [path], "taper")
        tally[kind, "scored" if analysis.finding.scores else analysis.finding.status] += 1
    for (kind, outcome), count in sorted(tally.items(), key=str):
        print(f"{kind}: {outcome}: {count}")
    print(f"median CPU time for a stem: {1000 * np.median(seconds):.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
