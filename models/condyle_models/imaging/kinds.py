"""Which DICOM objects are worth looking at."""

from typing import Literal

from pydicom import Dataset, uid

from condyle_models.imaging.header import text

Kind = Literal["radiograph", "mr"]

KINDS: dict[str, Kind] = {
    uid.ComputedRadiographyImageStorage: "radiograph",
    uid.DigitalXRayImageStorageForPresentation: "radiograph",
    uid.DigitalXRayImageStorageForProcessing: "radiograph",
    uid.SecondaryCaptureImageStorage: "radiograph",
    uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage: "radiograph",
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage: "radiograph",
    uid.MRImageStorage: "mr",
    uid.EnhancedMRImageStorage: "mr",
    uid.LegacyConvertedEnhancedMRImageStorage: "mr",
}

# A Secondary Capture from one of these is a screenshot or a scanned form, not a radiograph.
_OTHER_MODALITIES = {"CT", "MR", "US", "PT", "NM", "MG", "ES", "ECG", "DOC", "SR"}


def kind_of(header: Dataset) -> Kind | None:
    kind = KINDS.get(text(header, "SOPClassUID"))
    return None if kind == "radiograph" and text(header, "Modality") in _OTHER_MODALITIES else kind
