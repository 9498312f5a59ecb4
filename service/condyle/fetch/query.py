"""Finding studies and their images, by C-FIND on the study root (PS3.4 C.4.1)."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import date

from pydicom import Dataset, uid
from pynetdicom.association import Association
from pynetdicom.status import QR_FIND_SERVICE_CLASS_STATUS

from condyle.delivery.destination import DeliveryError
from condyle.reports.patient import UTF_8
from condyle_models.imaging.header import text
from condyle_models.imaging.kinds import KINDS, PHOTOGRAPH_MODALITIES

FIND = uid.UID("1.2.840.10008.5.1.4.1.2.2.1")
MODALITIES = ("CR", "DX", "RG", "MR", "OT", "SC", *PHOTOGRAPH_MODALITIES)
_PENDING = (0xFF00, 0xFF01)


@dataclass(frozen=True)
class Series:
    """The images that Condyle has a use for. `whole` says that the series holds no others."""

    study_uid: str
    uid: str
    image_uids: tuple[str, ...]
    whole: bool


def find_studies(association: Association, key: str | date, description: str = "") -> list[str]:
    """The UIDs of the studies with an accession number, or of one day.

    Each match is checked: a PACS that does not support a key answers with every study.
    """
    keyword = "AccessionNumber" if isinstance(key, str) else "StudyDate"
    value = key if isinstance(key, str) else f"{key:%Y%m%d}"
    keys = {"StudyInstanceUID": "", "StudyDescription": "", keyword: value}
    return [
        text(study, "StudyInstanceUID")
        for study in _find(association, "STUDY", **keys)
        if text(study, keyword) == value
        and text(study, "StudyInstanceUID")
        and description.casefold() in text(study, "StudyDescription").casefold()
    ]


def find_series(
    association: Association, study_uid: str, modalities: Collection[str]
) -> Iterator[Series]:
    keys = {"StudyInstanceUID": study_uid, "SeriesInstanceUID": ""}
    for series in _find(association, "SERIES", **keys, Modality=""):
        keys["SeriesInstanceUID"] = series_uid = text(series, "SeriesInstanceUID")
        if series_uid and text(series, "Modality") in modalities:
            images = _find(association, "IMAGE", **keys, SOPInstanceUID="", SOPClassUID="")
            # SOP Class UID is an optional key.
            useful = [image for image in images if text(image, "SOPClassUID") in ("", *KINDS)]
            uids = tuple(dict.fromkeys(text(image, "SOPInstanceUID") for image in useful))
            yield Series(study_uid, series_uid, uids, len(useful) == len(images))


def identifier(level: str, **keys: str) -> Dataset:
    dataset = Dataset()
    if not all(map(str.isascii, keys.values())):
        dataset.SpecificCharacterSet = UTF_8
    dataset.QueryRetrieveLevel = level
    for keyword, value in keys.items():
        setattr(dataset, keyword, value)
    return dataset


def ask(
    send: Callable[..., Iterator[tuple[Dataset, Dataset | None]]], *arguments: object
) -> tuple[int, list[Dataset]]:
    """The final status of a request, and the identifiers that came with its answers."""
    try:
        answers = list(send(*arguments))
    except RuntimeError as error:
        raise DeliveryError("the PACS ended the association") from error
    code = answers[-1][0].get("Status")
    if code is None or code in _PENDING:
        raise DeliveryError("the PACS aborted or did not answer; some do so to an unknown AE title")
    return code, [match for _, match in answers if match]


def _find(association: Association, level: str, **keys: str) -> list[Dataset]:
    code, matches = ask(association.send_c_find, identifier(level, **keys), FIND)
    if code:
        meaning = QR_FIND_SERVICE_CLASS_STATUS.get(code, ("", ""))[1] or "Failure"
        raise DeliveryError(f"the PACS answered a {level.lower()} query with {code:04X}: {meaning}")
    return matches
