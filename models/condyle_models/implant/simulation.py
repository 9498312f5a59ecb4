"""Simulated shoulder radiographs, for the demo, the tests and the training of finder and router.

Films are float32 in 0..1 with metal bright. Positions are (x, y) in pixels.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from condyle_models.implant.pose import Film
from condyle_models.implant.prosthesis import Design, Points, project, silhouette

# Anatomy is smooth, so it is drawn small and enlarged; metal and grain are drawn at full size.
_ANATOMY_PX = 384

COMMON_DESIGN = Design(
    inclination_rad=0.785, head_mm=24, dome_rad=1.35, eccentricity_mm=0, gap_mm=2.5, collar_mm=18,
    body_mm=14, body_depth_mm=2, flare_mm=20, offset_mm=6, shaft_mm=5.5, taper=1, length_mm=135,
    fin_width_mm=5, fin_length_mm=18, fin_slope=0, fin_tail_mm=4, holes=3, hole_mm=1.2,
    stagger_mm=0, medial_hole_mm=0, side_fin_mm=3,
)  # fmt: skip
"""A collared, flared stem with three suture holes, as on many real films."""


@dataclass(frozen=True)
class Placement:
    """Where the neck of the humerus lies. At `turn_deg` 0 the shaft points down the film."""

    neck_px: tuple[float, float]
    px_per_mm: float
    turn_deg: float
    mirrored: bool

    def camera(self, version_deg: float = 0, tilt_deg: float = 0) -> Points:
        """The projection (2 x 4), with the arm turned about its axis and out of the film."""
        version, tilt, turn = np.radians([version_deg, tilt_deg, self.turn_deg])
        view = np.array([
            [np.cos(version), 0, np.sin(version)],
            [-np.sin(tilt) * np.sin(version), np.cos(tilt), np.sin(tilt) * np.cos(version)],
        ])  # fmt: skip
        roll = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
        side = np.diag([-1 if self.mirrored else 1, 1])
        return np.column_stack([self.px_per_mm * side @ roll @ view, self.neck_px])


@dataclass(frozen=True)
class DrawnImplant:
    """A film with a drawn implant, and exactly where that is. Masks hold the share covered."""

    film: Film
    head_mask: Film
    stem_mask: Film
    head_px: tuple[float, float]
    tip_px: tuple[float, float]
    design: Design


def draw_shoulder(
    rng: np.random.Generator,
    *,
    with_implant: bool = True,
    size_px: int = 1024,
    design: Design | None = None,
) -> Film:
    """A square frontal film of a left or right shoulder, native or with a stemmed implant.

    The implant's design is random unless given, and so mostly unfamiliar to the model.
    """
    mirrored = bool(rng.random() < 0.5)
    across = rng.uniform(0.42, 0.52)
    placement = Placement(
        neck_px=(size_px * (1 - across if mirrored else across), size_px * rng.uniform(0.24, 0.32)),
        px_per_mm=size_px / rng.uniform(200, 260),
        turn_deg=rng.uniform(4, 24),
        mirrored=mirrored,
    )
    film = draw_anatomy(rng, placement, size_px, with_head=not with_implant)
    if with_implant:
        version_deg, opacity = rng.uniform(-30, 30), rng.uniform(0.75, 0.92)
        film = draw_implant(
            rng, film, placement, version_deg=version_deg, opacity=opacity, design=design
        ).film
    grain = rng.standard_normal(film.shape, dtype=np.float32) * np.float32(0.012) * (1.1 - film)
    return np.clip(film + grain, 0, 1).astype(np.float32)


def draw_implant(
    rng: np.random.Generator,
    film: Film,
    placement: Placement | None = None,
    *,
    version_deg: float | None = None,
    opacity: float | None = None,
    cement: float = 0,
    design: Design | None = None,
) -> DrawnImplant:
    """Draw a random implant into a copy of any film. What is not given is chosen at random.

    `opacity` and `cement` are how far, from 0 to 1, metal and its sleeve of cement whiten the film.
    """
    height, width = film.shape
    placement = placement or Placement(
        neck_px=(width * rng.uniform(0.3, 0.7), height * rng.uniform(0.2, 0.45)),
        px_per_mm=max(height, width) / rng.uniform(180, 400),
        turn_deg=rng.uniform(-10, 45),
        mirrored=bool(rng.random() < 0.5),
    )
    version_deg = rng.uniform(-90, 90) if version_deg is None else version_deg
    opacity = rng.uniform(0.5, 1) if opacity is None else opacity
    camera = placement.camera(version_deg, tilt_deg=rng.normal(0, 12))
    design = design or Design.random(rng)
    head = silhouette(design.head(), camera, film.shape)
    fins = [silhouette((fin,), camera, film.shape, holes) for fin, holes in design.fins()]
    stem = np.maximum.reduce(fins) * np.float32(rng.uniform(0.75, 1))
    stem = np.maximum(stem, silhouette(design.stem(), camera, film.shape))
    glenoid = silhouette(design.glenoid() if rng.random() < 0.18 else (), camera, film.shape)
    if cement:
        sleeve = cv2.dilate(stem, _square(rng.uniform(4, 16) * placement.px_per_mm))
        film = np.asarray(film + (1 - film) * cv2.blur(sleeve, (3, 3)) * cement, np.float32)
    cover = np.maximum.reduce([head, stem, glenoid])
    cover = cv2.GaussianBlur(cover, (0, 0), max(0.4, 0.22 * placement.px_per_mm))
    # Metal hides the bones behind it. Only scatter reaches the detector there, which is smooth.
    behind = cv2.dilate(film, _square(4 * placement.px_per_mm))
    scatter = cv2.blur(behind, _square(16 * placement.px_per_mm).shape)
    metal = scatter + (1 - scatter) * opacity
    dome = cv2.moments(cv2.convexHull(project(design.head()[0], camera).astype(np.float32)))
    tip_x, tip_y = project(design.tip, camera)
    return DrawnImplant(
        film=(film + (metal - film) * cover).astype(np.float32),
        head_mask=head,
        stem_mask=stem * (1 - head),
        head_px=(dome["m10"] / dome["m00"], dome["m01"] / dome["m00"]),
        tip_px=(float(tip_x), float(tip_y)),
        design=design,
    )


def draw_anatomy(
    rng: np.random.Generator, placement: Placement, size_px: int, *, with_head: bool
) -> Film:
    """Chest wall, shoulder girdle and arm. Without its head the humerus ends at the neck cut."""
    canvas_px = min(size_px, _ANATOMY_PX)
    zoom = canvas_px / size_px
    px_per_mm = placement.px_per_mm * zoom
    arm = placement.camera() * zoom
    upright = Placement(
        placement.neck_px, placement.px_per_mm, rng.normal(0, 4), placement.mirrored
    )
    trunk = upright.camera() * zoom

    def blur(image: Film, sigma_mm: float) -> Film:
        return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma_mm * px_per_mm), np.float32)

    def shape(
        camera: Points, corners_mm: Sequence[tuple[float, float]], width_mm: float = 0
    ) -> Film:
        """A rounded polygon, or with a width a rounded stroke."""
        corners = np.array(corners_mm) + rng.normal(0, 0.9, (len(corners_mm), 2))
        curve = _round_corners(corners, closed=not width_mm) @ camera[:, :2].T + camera[:, 3]
        outline = [(curve * 16).astype(np.int32)]
        canvas = np.zeros((canvas_px, canvas_px), np.uint8)
        if width_mm:
            thickness_px = max(1, round(width_mm * px_per_mm))
            cv2.polylines(canvas, outline, False, (255,), thickness_px, cv2.LINE_AA, 4)
        else:
            cv2.fillPoly(canvas, outline, (255,), cv2.LINE_AA, 4)
        return canvas.astype(np.float32) / np.float32(255)

    def texture(sigma_mm: float) -> Film:
        cells = max(2, min(canvas_px, round(canvas_px / px_per_mm / sigma_mm / 2)))
        noise = rng.standard_normal((cells, cells), dtype=np.float32)
        size = (canvas_px, canvas_px)
        return np.asarray(cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC), np.float32)

    trabeculae = 1 + 0.09 * texture(0.5) + 0.06 * texture(3)

    def bone(mask: Film, cortex: float) -> Film:
        return np.asarray(mask * (trabeculae + cortex * (1 - blur(mask, 2))), np.float32)

    skin = np.maximum(
        shape(arm, [(30, -50), (-35, -45), (-62, 10), (-52, 120), (-45, 420), (45, 420), (42, 60)]),
        shape(trunk, [(-20, -52), (70, -66), (130, -95), (150, -260), (480, -260), (480, 480),
                      (55, 480), (50, 130), (20, 50), (-30, 0)]),
    )  # fmt: skip
    chest = shape(trunk, [(150, -65), (90, -10), (62, 80), (60, 480), (480, 480), (480, -65)])
    lung = shape(trunk, [(165, -60), (108, -10), (80, 80), (76, 230), (130, 175), (205, 190),
                         (185, 40), (190, -45)])  # fmt: skip
    depth = skin * (0.2 + 0.8 * blur(skin, 9)) ** 2 * rng.uniform(0.25, 0.45)
    depth += blur(chest, 9) * rng.uniform(0.25, 0.5) * (1 - blur(lung, 4) * (1.2 + texture(2) / 14))

    ribs = np.zeros_like(skin)
    for level in range(9):
        x, y = 68 + 75 * 0.55**level, -48 + 25.0 * level
        rib = [(205, y - 4), (x + 45, y - 8), (x, y + 22), (x - 2, y + 50), (x + 40, y + 72)]
        ribs += shape(trunk, rib, width_mm=9)
    depth += blur(ribs, 0.8) * trabeculae * rng.uniform(0.05, 0.1)
    scapula = [(33, -26), (37, -5), (31, 17), (48, 22), (75, 80), (104, 128), (122, 105),
               (128, -35), (105, -42), (62, -20), (42, -24)]  # fmt: skip
    depth += 0.07 * bone(shape(trunk, scapula), 2.5)
    for path, width_mm in (
        ([(36, -22), (40, -4), (35, 13)], 8),  # glenoid
        ([(-8, -36), (18, -45), (50, -32), (110, -22)], 10),  # acromion and spine of the scapula
        ([(58, -18), (52, -32), (36, -24)], 11),  # coracoid
        ([(26, -50), (65, -48), (115, -54), (178, -30)], 13),  # clavicle
    ):
        depth += 0.08 * bone(shape(trunk, path, width_mm), 2)

    dome = [(-10, -28), (14, -30), (30, -10), (25, 12)] if with_head else [(-14, -16), (15, 13)]
    humerus = [(-29, 4), (-25, -17), *dome, (14, 20), (7, 48), (5, 150), (6, 330), (-17, 330),
               (-16, 150), (-19, 50)]  # fmt: skip
    canal = blur(shape(arm, [(-6, 35), (-5.5, 150), (-5.5, 320)], width_mm=12), 1.2)
    depth += rng.uniform(0.16, 0.28) * (bone(shape(arm, humerus), 1.2) - 0.35 * canal)
    film = 0.03 + 0.92 * (1 - np.exp(-np.maximum(blur(depth, 0.5), 0) * rng.uniform(1, 1.5)))
    return np.asarray(
        cv2.resize(film, (size_px, size_px), interpolation=cv2.INTER_CUBIC), np.float32
    )


def _square(side_px: float) -> NDArray[np.uint8]:
    return np.ones((round(side_px) // 2 * 2 + 1,) * 2, np.uint8)


def _round_corners(corners: Points, *, closed: bool) -> Points:
    """Chaikin's corner cutting."""
    for _ in range(3):
        start = corners if closed else corners[:-1]
        end = np.roll(corners, -1, axis=0)[: len(start)]
        cut = np.stack([0.75 * start + 0.25 * end, 0.25 * start + 0.75 * end], 1).reshape(-1, 2)
        corners = cut if closed else np.vstack([corners[:1], cut, corners[-1:]])
    return corners
