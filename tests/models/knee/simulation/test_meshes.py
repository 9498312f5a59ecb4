import csv

import numpy as np
import pytest

from condyle_models.knee.simulation import meshes
from condyle_models.knee.simulation.bones import PATELLA_BOX, PITCH_MM, SLICE_MM


def test_a_filled_octahedron_has_its_volume():
    vertices = np.vstack([np.eye(3), -np.eye(3)]) * (15, 20, 25)
    faces = [(0, 1, 2), (1, 3, 2), (3, 4, 2), (4, 0, 2), (1, 0, 5), (3, 1, 5), (4, 3, 5), (0, 4, 5)]
    solid = meshes.voxelise(PATELLA_BOX, vertices, np.array(faces))
    assert solid.sum() * PITCH_MM**2 * SLICE_MM == pytest.approx(4 / 3 * 15 * 20 * 25, rel=0.01)


def test_the_true_lateral_agrees_with_the_raters_landmarks(shared):
    folder = shared / "knee-meshes" / "vsd"
    marks = {}
    for row in csv.DictReader((folder / "femur_landmarks.csv").read_text().splitlines()):
        point = [float(row[axis]) for axis in "xyz"]
        marks.setdefault(row["file"], {}).setdefault(row["landmark"][-4:-1], []).append(point)
    assert len(marks) == 19
    for file, points in marks.items():
        axes, _ = meshes.femur_frame(np.load(folder / file)["femur_v"])
        at = {name: axes @ np.mean(readings, axis=0) for name, readings in points.items()}
        assert at["PMC"][0] == pytest.approx(at["PLC"][0], abs=2.5), file
        assert at["DMC"][1] == pytest.approx(at["DLC"][1], abs=2.5), file
        assert at["PMC"][0] > at["ICN"][0], file
