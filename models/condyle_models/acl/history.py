"""Whether the request says that the ligament was operated on. No grader here has seen a graft."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from pydicom import Dataset

from condyle_models.acl.frames import items
from condyle_models.imaging.header import text

OPERATED = "the request or history mentions a reconstructed ligament"

_TEXTS = (
    "StudyDescription",
    "ReasonForStudy",
    "ReasonForVisit",
    "ReasonForTheRequestedProcedure",
    "ReasonForTheImagingServiceRequest",
    "RequestedProcedureDescription",
    "AdditionalPatientHistory",
    "AdmittingDiagnosesDescription",
    "PatientComments",
    "CodeMeaning",
)
_SEQUENCES = (
    "RequestAttributesSequence",
    "ReasonForRequestedProcedureCodeSequence",
    "ReasonForPerformedProcedureCodeSequence",
    "AdmittingDiagnosesCodeSequence",
)

_LIGAMENT = r"(\b(acl|vkb|lca)\b|cruciate|kreuzband|croise|cruzado|crociato|kruisband)"
_RECONSTRUCTION = r"\b(re[ck]onstru\w*|ricostru\w*|recons?\b)"
_OPERATION = r"(repair|plast|ersatz|revision|surgery|\bop\b|operat|post ?op|\bs p\b|status post)"
_NEAR = r"[\w ]{0,24}?"
_MENTION = re.compile(
    rf"re[ck]onstru|ricostru|\brecon\b|\baclr\b|graft|greffe|injerto|transplantat|ligamentoplast"
    rf"|\bbp?tb\b|{_LIGAMENT}{_NEAR}{_OPERATION}|{_OPERATION}{_NEAR}{_LIGAMENT}"
)
# Only plain denials, and reconstructions of images, are set aside: in doubt there is no grade.
_BESIDE_THE_POINT = re.compile(
    rf"\b(3 ?d|mpr|multiplanar|image|sagittal|coronal|axial) {_RECONSTRUCTION}(?! (of )?(the )?acl)"
    r"|\b(no|denies|without) ((prior|previous|history of|hx of|known) )*((acl|knee) )?"
    rf"({_RECONSTRUCTION}|surgery|repair)"
)


def mentions_reconstruction(headers: Iterable[Dataset]) -> bool:
    remarks = {remark for header in headers for remark in _remarks(header)}
    return any(_MENTION.search(_BESIDE_THE_POINT.sub(";", _plain(remark))) for remark in remarks)


def _remarks(dataset: Dataset) -> Iterator[str]:
    yield from (text(dataset, keyword) for keyword in _TEXTS)
    for keyword in _SEQUENCES:
        for item in items(dataset, keyword):
            yield from _remarks(item)


def _plain(remark: str) -> str:
    """Lower case without accents. Marks that join words become spaces; clause ends stay."""
    letters = unicodedata.normalize("NFKD", remark.casefold())
    return re.sub(r"[\s_^/()-]+", " ", "".join(c for c in letters if not unicodedata.combining(c)))
