"""The mix of real, altered and simulated films that each training batch is drawn from."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from condyle_models.errors import UnreadableImageError
from condyle_models.imaging.radiograph import Radiograph
from condyle_models.implant.simulation import Placement, draw_implant, draw_shoulder
from condyle_models.routing import metal
from condyle_models.routing.corpus import Joint, Specimen
from condyle_models.routing.distractors import draw_distractor
from condyle_models.routing.limbs import find_limbs, straighten
from condyle_models.routing.router import IMPLANT, KNEE, LABELS, OTHER, Film, view
from condyle_models.routing.staging import Field, cut, log_uniform, random_field, restage

_MIDDLE = Joint("", 0.5, 0.5)
_FIXATION = (metal.plate, metal.plate, metal.nail, metal.screws)
# For each joint: its share of a batch, how often metal is drawn into it, and which.
OTHER_JOINTS: dict[str, tuple[float, float, tuple[metal.Device, ...]]] = {
    "frontal_knee": (7, 0.2, (metal.knee_prosthesis, metal.knee_prosthesis, *_FIXATION)),
    "skyline_knee": (1.5, 0, ()),
    "elbow": (5, 0.2, _FIXATION),
    "shoulder": (6, 0.6, (metal.pacemaker, metal.nail, *_FIXATION)),
    "hip": (3, 0.8, (metal.hip_prosthesis,) * 4 + (metal.nail,)),
    "hip_prosthesis": (1.5, 0, ()),
}


@dataclass(frozen=True)
class Subject:
    """A training film, perhaps with one of its joints singled out."""

    specimen: Specimen
    grey: NDArray[np.uint8]
    joint: Joint = _MIDDLE

    @property
    def film(self) -> Film:
        return self.grey * np.float32(1 / 255)

    @property
    def joint_px(self) -> tuple[float, float]:
        return self.joint.x * self.grey.shape[1], self.joint.y * self.grey.shape[0]

    @property
    def px_per_mm(self) -> float:
        return float(max(self.grey.shape) / self.specimen.length_mm)

    def alone(self) -> "Subject":
        """Of a film with two knees, the half that holds this one."""
        half = int(self.joint.x >= 0.5)
        grey = np.array_split(self.grey, 2, axis=1)[half]
        length_mm = max(grey.shape) / self.px_per_mm
        joint = replace(self.joint, x=2 * self.joint.x - half)
        return Subject(replace(self.specimen, length_mm=length_mm), grey, joint)


@dataclass(frozen=True)
class Lesson:
    label: str
    share: float
    show: Callable[[Generator], Film]


class Syllabus:
    """Draws batches. Lessons for which the films give no subject are left out."""

    def __init__(
        self, subjects: Sequence[Subject], drawn_knees: Sequence[Film], mr_slices: Sequence[Film]
    ) -> None:
        self._lessons = [
            *_real_lessons(subjects),
            Lesson(IMPLANT, 1.5, lambda rng: _widely(rng, draw_shoulder(rng, size_px=256))),
            Lesson(KNEE, 3, partial(_one_of, drawn_knees)),
            Lesson(OTHER, 0.7, _simulated_native_shoulder),
            Lesson(OTHER, 2, draw_distractor),
            Lesson(OTHER, 2.5, partial(_one_of, mr_slices)),
        ]
        shares = np.array([lesson.share for lesson in self._lessons])
        self._bounds = np.cumsum(shares / shares.sum())[:-1]

    def draw(self, rng: Generator, count: int) -> tuple[Film, NDArray[np.int64]]:
        """Views and label indices. Evenly spaced picks give every batch about the same mix."""
        picks = np.searchsorted(self._bounds, (np.arange(count) + rng.random(count)) / count)
        lessons = [self._lessons[pick] for pick in picks]
        views = [view(staged(rng, lesson.show)) for lesson in lessons]
        return np.stack(views), np.array([LABELS.index(lesson.label) for lesson in lessons])


def staged(rng: Generator, show: Callable[[Generator], Film]) -> Radiograph:
    """A restaged film, read as the service would read it."""
    while True:
        try:
            return Radiograph.from_array(restage(rng, show(rng)))
        except UnreadableImageError:  # The field held nothing but background.
            continue


def whole(rng: Generator, subject: Subject) -> Film:
    """All or nearly all of a film, which therefore keeps its label."""
    if subject.specimen.case.label == IMPLANT:
        return _widely(rng, subject.film)
    return _framed(rng, subject.film, rng.uniform(0.9, 1.15), reflect=False)


def sort_into_pools(subjects: Sequence[Subject]) -> dict[str, list[Subject]]:
    """The subjects by label, by kind of joint, and by what an other film is about."""
    pools: dict[str, list[Subject]] = defaultdict(list)
    for subject in subjects:
        specimen = subject.specimen
        pools[specimen.case.label].append(subject)
        for joint in specimen.joints:
            marked = replace(subject, joint=joint)
            if joint.kind == "lateral_knee" and specimen.case.label == OTHER:
                pools["paired_knee"].append(marked.alone())
            elif joint.kind == "frontal_knee" and len(specimen.joints) > 1:
                pools[joint.kind].append(marked.alone())
            else:
                pools[joint.kind].append(marked)
        if specimen.case.label == OTHER:
            pools[f"about {specimen.subject}"].append(subject)
    return pools


def _real_lessons(subjects: Sequence[Subject]) -> list[Lesson]:
    pools = sort_into_pools(subjects)
    knees = [*pools["lateral_knee"], *pools["paired_knee"]]
    plan: list[tuple[str, float, list[Subject], Callable[[Generator, Subject], Film]]] = [
        (IMPLANT, 19, pools[IMPLANT], whole),
        (IMPLANT, 6, pools["shoulder"], _implanted),
        (KNEE, 4 if knees else 25, pools[KNEE], whole),
        (KNEE, 14, pools["lateral_knee"], _lateral_knee),
        (KNEE, 7, pools["paired_knee"], _lateral_knee),
        (OTHER, 2, pools["lateral_knee"], _long_bone),
        (OTHER, 2, knees, partial(_two_views, beside=knees + pools["frontal_knee"])),
        (OTHER, 14 if knees else 40, pools[OTHER], _anything),
    ]
    plan += [(OTHER, rule[0], pools[kind], other_joint) for kind, rule in OTHER_JOINTS.items()]
    plan += [(OTHER, 1.2, pools[name], _anything) for name in pools if name.startswith("about")]
    return [
        Lesson(label, share, partial(_pick, pool, _chances(pool), show))
        for label, share, pool, show in plan
        if pool
    ]


def _chances(pool: Sequence[Subject]) -> NDArray[np.float64]:
    """A source counts by the root of its size, so that a small one is not drowned."""
    sources = [subject.specimen.source for subject in pool]
    _, source, sizes = np.unique(sources, return_inverse=True, return_counts=True)
    weights = sizes[source] ** -0.5
    return np.asarray(weights / weights.sum())


def _pick(
    pool: Sequence[Subject],
    chances: NDArray[np.float64],
    show: Callable[[Generator, Subject], Film],
    rng: Generator,
) -> Film:
    return show(rng, pool[rng.choice(len(pool), p=chances)])


def _framed(rng: Generator, film: Film, zoom: float, *, reflect: bool) -> Film:
    """The film in a field `zoom` times its length."""
    height, width = film.shape
    wander = max(0.05, 0.4 * (1 - 1 / zoom))
    field = random_field(rng, (width / 2, height / 2), zoom * max(height, width), wander)
    if zoom < 1.15:
        turn_deg = float(np.clip(field.turn_deg, -20, 20))
        field = replace(field, aspect=float(np.clip(width / height, 0.3, 3)), turn_deg=turn_deg)
    else:
        field = replace(field, aspect=float(np.clip(field.aspect, 1 / zoom, zoom)))
    return cut(rng, film, field, reflect=reflect)


def _widely(rng: Generator, film: Film) -> Film:
    zoom = log_uniform(rng, 1.15, 2.4) if rng.random() < 0.4 else rng.uniform(0.85, 1.15)
    return _framed(rng, film, zoom, reflect=True)


def _around(rng: Generator, subject: Subject, film: Film, shortest_mm: float) -> Film:
    length_px = log_uniform(rng, shortest_mm, 460) * subject.px_per_mm
    return cut(rng, film, random_field(rng, subject.joint_px, length_px, 0.33))


def _with_metal(
    rng: Generator, subject: Subject, film: Film, chance: float, devices: Sequence[metal.Device]
) -> Film:
    if rng.random() >= chance:
        return film
    shaft_deg = subject.joint.shaft_deg
    shaft_deg = rng.normal(90, 12) if shaft_deg is None else shaft_deg
    device = devices[rng.choice(len(devices))]
    return metal.draw_metal(rng, film, device, subject.joint_px, subject.px_per_mm, shaft_deg)


def _anything(rng: Generator, subject: Subject) -> Film:
    choice = rng.random()
    if not subject.specimen.croppable or choice < 0.35:
        return whole(rng, subject)
    if choice < 0.5:
        return _widely(rng, subject.film)
    coarse = subject.grey[::8, ::8]
    y, x = rng.choice(np.argwhere(coarse >= coarse.mean())) / coarse.shape
    subject = replace(subject, joint=Joint("", x, y, rng.uniform(0, 180)))
    return _around(rng, subject, _with_metal(rng, subject, subject.film, 0.2, _FIXATION), 140)


def other_joint(rng: Generator, subject: Subject) -> Film:
    """A field around a joint that belongs to no pipeline, often with metal drawn into it."""
    _, chance, devices = OTHER_JOINTS[subject.joint.kind]
    film = _with_metal(rng, subject, subject.film, chance, devices)
    if subject.joint.kind == "elbow" and rng.random() < 0.3:  # Or the warp would mean a knee.
        film = straighten(film, subject.joint_px, rng.uniform(20, 70))
    return _around(
        rng, subject, film, 100 if subject.joint.kind in ("elbow", "skyline_knee") else 140
    )


def _implanted(rng: Generator, subject: Subject) -> Film:
    """A native shoulder with a drawn implant: the same source on both sides of the question."""
    lean_deg = ((subject.joint.shaft_deg or 0) + 90) % 360 - 180
    scale = subject.px_per_mm * rng.uniform(0.9, 1.15)
    placement = Placement(subject.joint_px, scale, abs(lean_deg), mirrored=lean_deg < 0)
    film = draw_implant(rng, subject.film, placement, opacity=rng.uniform(0.4, 1)).film
    return _around(rng, subject, film, 140)


def _lateral_knee(rng: Generator, subject: Subject) -> Film:
    film = subject.film
    if subject.specimen.case.label == KNEE and rng.random() < 0.5:
        film = straighten(film, subject.joint_px, rng.uniform(5, 55))
    film = _with_metal(rng, subject, film, 0.08, _FIXATION)
    return _around(rng, subject, film, 140)


def _long_bone(rng: Generator, subject: Subject) -> Film:
    """A field along the shin or thigh, with the knee at its very end."""
    film = straighten(subject.film, subject.joint_px, rng.uniform(5, 70))
    way_deg = find_limbs(film, subject.joint_px)[rng.integers(2)]
    way = np.array([np.cos(np.radians(way_deg)), np.sin(np.radians(way_deg))])
    length_px = rng.uniform(320, 430) * subject.px_per_mm
    x, y = subject.joint_px + way * length_px * rng.uniform(0.36, 0.48)
    return cut(rng, film, Field((x, y), length_px, rng.uniform(0.35, 0.8), way_deg - 90))


def _two_views(rng: Generator, subject: Subject, beside: Sequence[Subject]) -> Film:
    length_mm, aspect = rng.uniform(240, 420), rng.uniform(0.42, 0.7)
    halves = []
    for knee in (subject, beside[rng.choice(len(beside))]):
        film = straighten(knee.film, knee.joint_px, rng.uniform(10, 90))
        field = Field(knee.joint_px, length_mm * knee.px_per_mm, aspect, rng.normal(0, 12))
        half = cv2.resize(cut(rng, film, field), (round(208 * aspect), 208))
        halves.append(half[:, :: rng.choice([-1, 1])] / (half.max() + 1e-3))
    return np.hstack(halves, dtype=np.float32)


def _one_of(images: Sequence[Film], rng: Generator) -> Film:
    return _framed(rng, images[rng.choice(len(images))], rng.uniform(0.6, 1.2), reflect=False)


def _simulated_native_shoulder(rng: Generator) -> Film:
    return _widely(rng, draw_shoulder(rng, with_implant=False, size_px=256))
