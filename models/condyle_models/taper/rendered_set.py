"""Writes rendered stems with their label table, to try training without a microscope.

python -m condyle_models.taper.rendered_set FOLDER --stems 150
"""

from argparse import ArgumentParser
from pathlib import Path

import numpy as np
from PIL import Image

from condyle_models.imaging.header import SIMULATED
from condyle_models.taper.simulation import draw_stem

_SCORES = (2, 3, 1, 4, 2)


def write_stems(folder: Path, stems: int, seed: int = 0, size_px: int = 600) -> Path:
    """Gives the table. Each file says that it is simulated, so no score validates its model."""
    rows = ["file,label,group,goldberg"]
    for number in range(stems):
        stem, rng = f"stem-{seed}-{number:03}", np.random.default_rng([seed, number])
        (folder / stem).mkdir(parents=True, exist_ok=True)
        views = draw_stem(rng, _SCORES[number % len(_SCORES)], size_px)
        for side, (pixels, damage) in enumerate(views, 1):
            file = f"{stem}/{side}.jpg"
            Image.fromarray(pixels).save(folder / file, quality=92, comment=SIMULATED)
            rows.append(f"{file},{damage.label},{stem},{damage.goldberg}")
    table = folder / "labels.csv"
    table.write_text("\n".join(rows) + "\n", encoding="utf-8")
    return table


if __name__ == "__main__":
    parser = ArgumentParser(description="Render stems, four views of each, and their labels.csv.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--stems", type=int, default=150)
    parser.add_argument("--seed", type=int, default=0)
    print(write_stems(**vars(parser.parse_args())))
