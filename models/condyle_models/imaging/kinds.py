"""Which DICOM objects are worth looking at."""

from typing import Literal

from pydicom import Dataset, uid

from condyle_models.imaging.header import text

Kind = Literal["radiograph", "mr", "photograph"]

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
    uid.VLMicroscopicImageStorage: "photograph",
    uid.VLPhotographicImageStorage: "photograph",
}
# General microscopy and external-camera photography, also as Secondary Capture.
PHOTOGRAPH_MODALITIES = ("GM", "XC")

# A Secondary Capture from one of these is a screenshot or a scanned form, not a radiograph.
_OTHER_MODALITIES = {"CT", "MR", "US", "PT", "NM", "MG", "ES", "ECG", "DOC", "SR"}


def kind_of(header: Dataset) -> Kind | None:
    kind = KINDS.get(text(header, "SOPClassUID"))
    if kind != "radiograph":
        return kind
    modality = text(header, "Modality")
    if modality in PHOTOGRAPH_MODALITIES:
        return "photograph"
    return None if modality in _OTHER_MODALITIES else kind
