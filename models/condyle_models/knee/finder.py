"""Finds knees on a whole film: where, how large, how turned, and facing which way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from condyle_models.knee import views
from condyle_models.knee.geometry import Array, Pose

# The network's maps: heat of a lateral knee, heat of a frontal one, then for the lateral its
# offset from the cell's centre, the log of its pixels per mm, and its distal and posterior vectors.
_MIRROR_SIGNS = np.array([1, 1, -1, 1, 1, -1, 1, -1, 1])[:, None, None]
_CENTRES = np.arange(0, views.SURVEY_PX, views.SURVEY_STRIDE) + (views.SURVEY_STRIDE - 1) / 2
CELLS_PX = np.stack(np.meshgrid(_CENTRES, _CENTRES))
"""The x and y of each cell's centre on the survey."""
_SAME_KNEE_MM = 70
# Frontal knees are marked only roughly, so their heat is spread out and peaks half as high.
_HEAT_GAINS = np.array([1, 2])[:, None, None]


@dataclass(frozen=True)
class Sighting:
    """The likeliest lateral knee, with the heat (0 to 1) of it and of its rivals.

    Attributes:
        frontal: That this same knee is seen from the front.
        another: That there is a second knee, in either view, elsewhere on the film.
    """

    pose: Pose
    lateral: float
    frontal: float
    another: float


class Finder:
    def __init__(self, network: Callable[[Array], Sequence[Array]]) -> None:
        self._network = network

    def find(self, film: Array) -> Sighting:
        """Pools the film with its mirror image, so that the two give mirrored answers."""
        view = views.survey(film)
        ((plain, mirrored),) = self._network(np.stack([view.pixels, view.pixels[:, ::-1]])[:, None])
        maps = (plain + mirrored[..., ::-1] * _MIRROR_SIGNS) / 2
        heat = (1 + np.tanh(maps[:2] / 2)) / 2 * _HEAT_GAINS

        peak_px = CELLS_PX.reshape(2, -1)[:, heat[0].argmax()]
        distance_px = np.hypot(*(CELLS_PX - peak_px[:, None, None]))
        votes = (heat[0] + 1e-6) ** 2 * (distance_px < 1.5 * views.SURVEY_STRIDE)
        maps[2:4] = CELLS_PX + maps[2:4] * views.SURVEY_STRIDE
        x, y, log_scale, *vectors = (maps[2:] * votes).sum(axis=(1, 2)) / votes.sum()
        down_x, down_y, back_x, back_y = vectors
        on_survey = Pose.of(
            np.array([x, y]),
            np.exp(log_scale),
            np.array([down_x, down_y + 1e-9]),
            mirrored=back_x * down_y < back_y * down_x,
        )
        near = distance_px < _SAME_KNEE_MM * on_survey.px_per_mm
        return Sighting(
            pose=view.pose.inverse().after(on_survey),
            lateral=float(heat[0].max()),
            frontal=float((heat[1] * near).max()),
            another=float((heat * ~near).max()),
        )
