"""A new DICOM object with an image's pixels, and only those attributes that are listed here."""

from copy import deepcopy

from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate, generate_frames
from pydicom.valuerep import VR

from condyle.dataset.pseudonyms import Pseudonyms
from condyle_models.acl.rules import SeriesRules
from condyle_models.acl.selection import telling_words
from condyle_models.imaging.header import SIMULATED, age_years, is_simulated, text

_PIXELS = """
    PixelData Rows Columns NumberOfFrames SamplesPerPixel PhotometricInterpretation
    PlanarConfiguration BitsAllocated BitsStored HighBit PixelRepresentation LossyImageCompression
    RescaleSlope RescaleIntercept ModalityLUTSequence VOILUTSequence LUTDescriptor LUTData
    WindowCenter WindowWidth PresentationLUTShape
    RedPaletteColorLookupTableDescriptor RedPaletteColorLookupTableData
    GreenPaletteColorLookupTableDescriptor GreenPaletteColorLookupTableData
    BluePaletteColorLookupTableDescriptor BluePaletteColorLookupTableData
"""
_GEOMETRY = """
    PixelSpacing ImagerPixelSpacing PixelAspectRatio ImagePositionPatient ImageOrientationPatient
    SliceThickness SpacingBetweenSlices Laterality ImageLaterality FrameLaterality
    SeriesNumber AcquisitionNumber InstanceNumber TemporalPositionIndex
"""
_TECHNIQUE = """
    SOPClassUID Modality ImageType FrameType ComplexImageComponent RepetitionTime EchoTime
    EffectiveEchoTime InversionTime InversionTimes ScanOptions SpectrallySelectedSuppression
"""
_FACTS = """
    SpecificCharacterSet Manufacturer ManufacturerModelName PatientSex QualityControlSubject
    BurnedInAnnotation
"""
ALLOWED = frozenset((_PIXELS + _GEOMETRY + _TECHNIQUE + _FACTS).split())
_FUNCTIONAL_GROUPS = ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence")
_UIDS = ("SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID", "FrameOfReferenceUID")
_OLDEST_YEARS = 90
# JFIF, SPIFF and Adobe segments say how to decode. The other APPn and COM hold EXIF and text.
_JPEG_METADATA = {*range(0xE0, 0xF0), 0xFE} - {0xE0, 0xE8, 0xEE}
_START_OF_SCAN = 0xDA


def deidentify(original: Dataset, pseudonyms: Pseudonyms, rules: SeriesRules) -> Dataset:
    image = _allowed(original)
    image.file_meta = FileMetaDataset()
    syntax = image.file_meta.TransferSyntaxUID = original.file_meta.TransferSyntaxUID
    for keyword in _UIDS:
        if value := text(original, keyword):
            setattr(image, keyword, pseudonyms.uid(value))
    patient = pseudonyms.patient(text(original, "PatientID"), text(original, "StudyInstanceUID"))
    image.PatientID, image.PatientIdentityRemoved = patient, "YES"
    image.DeidentificationMethod = "Condyle allow-list; pixels not cleaned"
    if years := age_years(original):
        # An age of 0 reads as unknown, and an infant must not pass for an adult.
        image.PatientAge = f"{max(1, min(int(years), _OLDEST_YEARS)):03}Y"
    description = text(original, "SeriesDescription") or text(original, "ProtocolName")
    image.SeriesDescription = telling_words(description, rules)[:64]
    if is_simulated(original):
        image.ImageComments, image.QualityControlSubject = SIMULATED, "YES"
    if syntax in (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes):
        count = int(image.get("NumberOfFrames") or 1)
        frames = generate_frames(image.PixelData, number_of_frames=count)
        image.PixelData = encapsulate([_without_metadata(frame) for frame in frames])
    return image


def may_show_text(original: Dataset) -> bool:
    """The header admits to burnt-in text, or the image is a capture and does not deny it."""
    stated = text(original, "BurnedInAnnotation").upper()
    captured = text(original, "SOPClassUID").startswith(uid.SecondaryCaptureImageStorage)
    return stated == "YES" or (captured and stated != "NO")


def _allowed(source: Dataset, *, macros: bool = False) -> Dataset:
    """Enhanced MR keeps the same attributes in sequences of its functional groups, the macros."""
    kept = Dataset()
    for keyword in source.dir():
        if not (macros or keyword in ALLOWED or keyword in _FUNCTIONAL_GROUPS):
            continue
        element = source[keyword]
        if element.VR == VR.SQ:
            items = [_allowed(one, macros=keyword in _FUNCTIONAL_GROUPS) for one in element.value]
            if not macros or any(items):
                setattr(kept, keyword, items)
        elif keyword in ALLOWED:
            kept.add(deepcopy(element))
    return kept


def _without_metadata(frame: bytes) -> bytes:
    """ITU-T T.81 B.2: segments with a length run from the start marker to the first scan."""
    kept, position = [frame[:2]], 2
    while position + 4 < len(frame) and (marker := frame[position + 1]) != _START_OF_SCAN:
        length = 1 if marker == 0xFF else 2 + int.from_bytes(frame[position + 2 : position + 4])
        if marker not in _JPEG_METADATA:
            kept.append(frame[position : position + length])
        position += length
    return b"".join([*kept, frame[position:]])
