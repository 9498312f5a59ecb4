"""Where an implant lies on a film, and windows cut from the film in the implant's own frame."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

Film = NDArray[np.float32]
Affine = NDArray[np.float64]


@dataclass(frozen=True)
class Pose:
    """The implant's frame: its origin is the middle of the head and its unit the head's radius.

    The frame's y runs down the stem and its x towards the side that the head overhangs.
    """

    head_px: tuple[float, float]
    radius_px: float
    turn_rad: float = 0.0
    mirrored: bool = False

    def to_film(self) -> Affine:
        """The 3 x 3 matrix that takes points of the frame to (x, y) on the film."""
        cos, sin = self.radius_px * np.cos(self.turn_rad), self.radius_px * np.sin(self.turn_rad)
        side = -1 if self.mirrored else 1
        return np.array(
            [[side * cos, -sin, self.head_px[0]], [side * sin, cos, self.head_px[1]], [0, 0, 1]]
        )


@dataclass(frozen=True)
class Window:
    """A grid of pixels laid over the implant's frame."""

    width_px: int
    height_px: int
    head_px: tuple[float, float]
    px_per_radius: float

    def to_frame(self) -> Affine:
        """The 3 x 3 matrix that takes (x, y) in the window to the implant's frame."""
        (x, y), step = self.head_px, 1 / self.px_per_radius
        return np.array([[step, 0, -x * step], [0, step, -y * step], [0, 0, 1]])

    def cut(self, film: Film, pose: Pose) -> Film:
        return resample(film, pose.to_film() @ self.to_frame(), (self.width_px, self.height_px))


def resample(
    film: Film, to_film: Affine, size_px: tuple[int, int], border: int = cv2.BORDER_REPLICATE
) -> Film:
    """An image of (width, height) whose pixels `to_film` places on the film, without aliasing."""
    step_px = float(np.linalg.norm(to_film[:2, :2], axis=0).min())
    if step_px > 1.3:
        film, to_original = shrink(film, round(max(film.shape[:2]) / step_px * 1.15))
        to_film = np.linalg.inv(to_original) @ to_film
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    cut = cv2.warpAffine(film, to_film[:2], size_px, flags=flags, borderMode=border)
    return np.asarray(cut, np.float32)


def shrink(film: Film, longest_px: int) -> tuple[Film, Affine]:
    """The film with its longer side at `longest_px`, and the matrix back to its own pixels."""
    height, width = film.shape[:2]
    size = [max(1, round(side * longest_px / max(height, width))) for side in (width, height)]
    across, down = width / size[0], height / size[1]
    small = cv2.resize(film, size, interpolation=cv2.INTER_AREA if down > 1 else cv2.INTER_LINEAR)
    to_film = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
    return np.asarray(small, np.float32), to_film


def contrast_channels(image: Film, detail_px: float) -> Film:
    """A network's input (2, height, width): the standardised image and its local contrast.

    Metal is often a few grey levels above a burnt-out chest, and only the second channel shows its
    outline there. Inverting the image negates both.
    """
    even = (image - image.mean()) / (image.std() + 1e-4)
    detail = even - cv2.GaussianBlur(even, (0, 0), detail_px)
    energy = cv2.blur(detail * detail, (round(detail_px * 4) * 2 + 1,) * 2)
    return np.stack([even, detail / np.sqrt(np.maximum(energy, 0) + 0.03**2)]).astype(np.float32)
