"""The key image: the joint, magnified, under the two outlines and their tangents."""

import cv2
import numpy as np
from numpy.typing import NDArray

from condyle_models.knee import geometry
from condyle_models.knee.geometry import Array, Pose
from condyle_models.knee.tracer import Tracing

SIDE_PX = 896
_FIELD_MM = 140
_INSET_PX = 192
# Orange and sky blue stay apart for every kind of colour vision.
_COLOURS = ((255, 170, 40), (70, 190, 255))
_WHITE = (255, 255, 255)
_SUBPIXEL_BITS = 4
_DOT_PITCH_MM = 1.8
_UNDRAWN_RAYS = 2


def draw(film: Array, tracing: Tracing, offsets_mm: Array) -> NDArray[np.uint8]:
    """The film is never flipped or turned, so the picture matches what is on the modality."""
    zoom = tracing.pose.px_per_mm * _FIELD_MM / SIDE_PX
    corner = tracing.pose.to_pixels(np.array([0, 6])) - zoom * SIDE_PX / 2
    window = Pose(np.column_stack([np.eye(2) * zoom, corner]))
    pose = window.inverse().after(tracing.pose)
    picture = cv2.cvtColor(
        _windowed(geometry.resample(film, window, (SIDE_PX,) * 2)), cv2.COLOR_GRAY2RGB
    )

    reach = geometry.tangents(tracing.outlines_mm)
    touch = tracing.outlines_mm.argmax(axis=1)
    # The condyle that lies further back is always drawn in the same colour.
    for index, colour in zip(np.argsort(-reach[:, 0]), _COLOURS, strict=True):
        outline = tracing.outlines_mm[index]
        for point in _fixed(pose.to_pixels(_dots(outline))).tolist():
            # Dots leave the bone's own edge in sight between them.
            cv2.circle(picture, point, 40, colour, -1, cv2.LINE_AA, _SUBPIXEL_BITS)
        for axis, end_mm in ((0, -34), (1, 42)):
            ends = np.repeat(outline[None, touch[index, axis]], 2, axis=0)
            ends[1, 1 - axis] = end_mm
            line = _fixed(pose.to_pixels(ends))
            cv2.polylines(picture, [line], False, colour, 1, cv2.LINE_AA, _SUBPIXEL_BITS)
    middle = reach.mean(axis=0)
    for at_mm, offset_mm in zip(((middle[0], -40), (54, middle[1])), offsets_mm, strict=True):
        _write(picture, f"{offset_mm:.1f} mm", pose.to_pixels(np.array(at_mm)))

    scale = _INSET_PX / max(film.shape)
    size = np.maximum(np.array(film.shape[::-1]) * scale, 1).astype(int).tolist()
    sampled = cv2.convertScaleAbs(cv2.resize(film, [2 * length for length in size]), alpha=255)
    inset = cv2.resize(sampled, size, interpolation=cv2.INTER_AREA)
    inset = cv2.copyMakeBorder(inset, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=160)
    left = SIDE_PX - inset.shape[1] if pose.mirrored else 0
    picture[: len(inset), left : left + inset.shape[1]] = inset[..., None]
    return np.asarray(picture, np.uint8)


def _windowed(joint: Array) -> Array:
    """8-bit grey, with the range of tones spent on the joint."""
    quarter = SIDE_PX // 4
    low, high = np.percentile(joint[quarter:-quarter:8, quarter:-quarter:8], (1, 99.8))
    gain = 200 / max(high - low, 0.05)
    return cv2.addWeighted(joint, gain, joint, 0, 40 - low * gain, dtype=cv2.CV_8U)


def _dots(outline_mm: Array) -> Array:
    """Evenly spaced points. They stop short of the front, where the patella confuses the edge."""
    kept = outline_mm[:-_UNDRAWN_RAYS]
    along_mm = np.append(0, np.linalg.norm(np.diff(kept, axis=0), axis=1).cumsum())
    at_mm = np.arange(0, along_mm[-1], _DOT_PITCH_MM)
    return np.column_stack([np.interp(at_mm, along_mm, coordinate) for coordinate in kept.T])


def _fixed(points_px: Array) -> Array:
    return np.asarray(np.round(points_px * 2**_SUBPIXEL_BITS), np.int32)


def _write(picture: Array, text: str, centre_px: Array) -> None:
    size = np.array(cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.9, 2)[0])
    x, y = np.clip(centre_px - size / 2, 8, SIDE_PX - 8 - size).astype(int).tolist()
    width, height = size.tolist()
    picture[y - 6 : y + height + 8, x - 6 : x + width + 6] //= 4
    cv2.putText(
        picture, text, (x, y + height), cv2.FONT_HERSHEY_SIMPLEX, 0.9, _WHITE, 2, cv2.LINE_AA
    )
