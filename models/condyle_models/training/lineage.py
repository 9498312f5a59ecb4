"""Which of a site's patients a bundle has learnt from, so that it is never tested on them.

A patient is recognised by the table's group, or by the pixels of a case. Both are kept as hashes.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from condyle_models.errors import UnreadableImageError
from condyle_models.imaging.files import is_picture, read_dicom
from condyle_models.runtime.bundle import Bundle
from condyle_models.training.table import Case

_FILE = "learnt.txt"


def record_learning(folder: Path, cases: Sequence[Case], after: Bundle | None = None) -> None:
    marks = (_learnt(after) if after else set()).union(*map(_marks, cases))
    marks |= set(map(_lesson, cases))
    (folder / _FILE).write_text("\n".join(sorted(marks)), encoding="ascii")


def new_to(bundles: Iterable[Bundle], cases: Sequence[Case]) -> list[int]:
    """The indices of the cases whose patients none of the bundles has learnt from."""
    learnt = {mark for bundle in bundles for mark in _learnt(bundle)}
    known = {case.group for case in cases if learnt and learnt & _marks(case)}
    return [index for index, case in enumerate(cases) if case.group not in known]


def has_learnt(bundle: Bundle, cases: Iterable[Case]) -> bool:
    """Whether it has learnt from all of these, under the labels that they have now."""
    return _learnt(bundle).issuperset(map(_lesson, cases))


def _learnt(bundle: Bundle) -> set[str]:
    return set(bundle.read(_FILE).decode().split()) if _FILE in bundle.card.checksums else set()


def _marks(case: Case) -> set[str]:
    return {_hash(case.group.encode()), _hash(_pixels(case.middle_image))}


def _lesson(case: Case) -> str:
    return _hash(f"{case.group} {case.file.name} {case.label}".encode())


def _hash(content: bytes) -> str:
    return sha256(content).hexdigest()[:16]


def _pixels(image: Path) -> bytes:
    with suppress(UnreadableImageError):
        if not is_picture(image) and (pixels := read_dicom(image).get("PixelData")):
            return bytes(pixels)
    return image.read_bytes()
