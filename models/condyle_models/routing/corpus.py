"""The films that the router learns from: the public sets, or a site's table."""

import csv
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from condyle_models.errors import CondyleError, UnreadableImageError
from condyle_models.imaging.files import read_picture
from condyle_models.imaging.radiograph import Radiograph
from condyle_models.routing.router import IMPLANT, KNEE, LABELS, OTHER
from condyle_models.training.table import Case, read_cases

IMPLANTS, FRACATLAS, UNIFESP = PUBLIC_SETS = ("shoulder-implants", "fracatlas", "unifesp")
MR_SERIES = Path("dicom/knee-mr-dess")
_TABLES = Path(__file__).parent
_KEPT_PX = 448
_CASSETTE_MM = 430  # FracAtlas gives no pixel size; its films are about this long.
_COPY_CORRELATION = 0.99


@dataclass(frozen=True)
class Joint:
    """A joint's place, as shares of the film's width and height.

    `shaft_deg` is the way that the limb leaves it: 0 to the right, 90 down.
    """

    kind: str
    x: float
    y: float
    shaft_deg: float | None = None


@dataclass(frozen=True)
class Specimen:
    """A labelled film.

    Attributes:
        subject: What it shows, in words. Figures are broken down by this.
        croppable: No part of it could pass for a lateral knee, so any crop keeps its label.
        reserved: It is of a patient whose films are kept for testing.
    """

    case: Case
    source: str
    subject: str
    joints: tuple[Joint, ...] = ()
    length_mm: float = _CASSETTE_MM
    croppable: bool = False
    reserved: bool = False


def is_public(data: Path) -> bool:
    return all((data / name / "labels.csv").is_file() for name in PUBLIC_SETS)


def read_specimens(data: Path) -> list[Specimen]:
    if not is_public(data):
        return [Specimen(case, "site", case.label) for case in read_cases(data, LABELS)]
    joints = defaultdict(list)
    for row in _rows(_TABLES / "joints.csv"):
        shaft_deg = float(row["shaft_deg"]) if row["shaft_deg"] else None
        joint = Joint(row["joint"], float(row["x"]), float(row["y"]), shaft_deg)
        joints[data / row["file"]].append(joint)
    return [
        replace(specimen, joints=(*specimen.joints, *joints[specimen.case.file]))
        for specimen in (*_implants(data), *_fracatlas(data), *_unifesp(data))
    ]


def read_film(path: Path) -> Radiograph:
    try:
        return Radiograph.read(path)
    except UnreadableImageError as error:
        raise CondyleError(f"{path}: {error}") from error


def read_small(path: Path, *, trimmed: bool = True) -> NDArray[np.uint8]:
    """A copy small enough to keep in memory. Joints are placed on the untrimmed picture."""
    grey = cv2.convertScaleAbs(read_film(path).pixels, alpha=255) if trimmed else read_picture(path)
    scale = min(1, _KEPT_PX / max(grey.shape))
    small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return np.asarray(small, np.uint8)


def find_copies(films: list[NDArray[np.uint8]]) -> NDArray[np.bool_]:
    """Marks each film that repeats an earlier one. FracAtlas holds some under two numbers."""
    thumbnails = (cv2.resize(film, (48, 48), interpolation=cv2.INTER_AREA) for film in films)
    edges = np.array([cv2.Laplacian(t, cv2.CV_32F)[3:-3, 3:-3].ravel() for t in thumbnails])
    edges = edges / (np.linalg.norm(edges, axis=1, keepdims=True) + 1e-6)
    return np.asarray(np.tril(edges @ edges.T > _COPY_CORRELATION, -1).any(axis=1))


def _implants(data: Path) -> list[Specimen]:
    rows = _rows(data / IMPLANTS / "labels.csv")
    return [Specimen(_case(data / IMPLANTS, row, IMPLANT), IMPLANTS, "implants") for row in rows]


def _fracatlas(data: Path) -> list[Specimen]:
    legs = {row["file"]: row for row in _rows(_TABLES / "fracatlas_legs.csv")}
    specimens = []
    for row in _rows(data / FRACATLAS / "labels.csv"):
        leg = legs.get(row["file"], {"view": ""})
        if leg["view"] == "lateral_knee":
            knee = Joint("lateral_knee", float(leg["knee_x"]), float(leg["knee_y"]))
            case = _case(data / FRACATLAS, row, KNEE)
            specimens.append(Specimen(case, FRACATLAS, "FracAtlas lateral knees", (knee,)))
        elif leg["view"] != "unsure":
            has_knee = leg["view"] == "long_bone" or row["leg"] == row["multiscan"] == "1"
            subjects = {
                "films with metal": row["hardware"] == "1",
                "long bones and two views of a leg": has_knee,
                "native shoulders": row["shoulder"] == "1",
                "ankles and feet": leg["view"] == "ankle_or_foot",
            }
            case = _case(data / FRACATLAS, row, OTHER)
            specimens.append(Specimen(case, FRACATLAS, _first(subjects), croppable=not has_knee))
    return specimens


def _unifesp(data: Path) -> list[Specimen]:
    rows = _rows(data / UNIFESP / "labels.csv")
    # The single laterals are the knee pipeline's test films, and the only ones of this hospital.
    reserved = {row["group"] for row in rows if row["knee_view"] == "lateral"}
    specimens = []
    for row in rows:
        view, part = row["knee_view"], row["body_part"]
        subjects = {
            "UNIFESP lateral knees": view == "lateral",
            "long bones and two views of a leg": "lateral" in view,
            "frontal and skyline knees": part == "knee",
            "native shoulders": "shoulder" in part,
            "ankles and feet": "ankle" in part or "foot" in part,
            "elbows": "elbow" in part,
        }
        specimens.append(
            Specimen(
                _case(data / UNIFESP, row, KNEE if view == "lateral" else OTHER),
                UNIFESP,
                _first(subjects),
                length_mm=512 * float(row["mm_per_px"] or 0.8),
                croppable="lateral" not in view,
                reserved=row["group"] in reserved,
            )
        )
    return specimens


def _first(subjects: dict[str, bool]) -> str:
    return next((subject for subject, shown in subjects.items() if shown), "remaining films")


def _case(folder: Path, row: dict[str, str], label: str) -> Case:
    return Case(folder / row["file"], label, f"{folder.name}/{row['group']}", row)


def _rows(table: Path) -> list[dict[str, str]]:
    with table.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
