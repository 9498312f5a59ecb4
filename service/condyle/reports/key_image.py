"""A Secondary Capture of the evidence with the finding beneath it, for viewers that show no SR."""

import io
import textwrap
from functools import cache

import cv2
import numpy as np
from highdicom import sc
from PIL import Image, ImageDraw, ImageFont
from pydicom import Dataset

from condyle.reports.observations import NOT_REVIEWED
from condyle.reports.report import Report
from condyle.reports.series import complete, new_series
from condyle_models.pipeline import Urgency

_WIDTH_PX, _MARGIN_PX = 1024, 28
_PANEL, _BRIGHT, _DIM, _AMBER = "#12171d", "#f2f5f7", "#a9b4be", "#ffc24b"
_COLOURS = {
    Urgency.NORMAL: "#62d99a",
    Urgency.INFORMATION: "#7cc4ff",
    Urgency.UNDECIDED: _AMBER,
    Urgency.ABNORMAL: "#ff8f7a",
    Urgency.URGENT: "#ff8f7a",
}


def key_image(report: Report) -> Dataset:
    result = report.result
    image = sc.SCImage(
        pixel_array=np.asarray(_compose(report)),
        photometric_interpretation="RGB",
        bits_allocated=8,
        coordinate_system="PATIENT",
        patient_orientation=("L", "F"),
        study_instance_uid=report.header.StudyInstanceUID,
        **new_series(report, "key_image"),
    )
    image.PatientOrientation = []  # highdicom demands one, and a captioned picture has none.
    image.Laterality = result.side[0].upper() if result.side else ""
    image.Modality = "OT"
    image.ImageType = ["DERIVED", "SECONDARY"]
    image.BurnedInAnnotation = "NO"  # PS3.3 C.7.6.1: nothing in the pixels identifies the patient.
    image.LossyImageCompression = "01"
    image.ImageComments = f"{report.description}. {NOT_REVIEWED}."
    image.DateOfSecondaryCapture = image.ContentDate
    image.pop("TimeOfSecondaryCapture", None)
    image.SourceImageSequence = [Dataset() for _ in result.sources]
    for item, source in zip(image.SourceImageSequence, result.sources, strict=True):
        item.ReferencedSOPClassUID = source.sop_class_uid
        item.ReferencedSOPInstanceUID = source.sop_uid
    return complete(image, report)


def _compose(report: Report) -> Image.Image:
    statement = report.statement
    name, version = report.algorithm
    paragraphs = (
        (f"{report.pipeline.title}  |  {report.side}", 24, _DIM),
        (report.stamps + statement.headline, 40, _COLOURS[statement.urgency]),
        *((detail, 23, _BRIGHT) for detail in statement.details),
        (report.pipeline.caveat, 19, _DIM),
        (f"{NOT_REVIEWED}  |  {name} {version}", 23, _AMBER),
    )
    lines = [
        (line, size, colour)
        for text, size, colour in paragraphs
        for line in textwrap.wrap(text, int(1.9 * (_WIDTH_PX - 2 * _MARGIN_PX) / size))
    ]
    picture = _fitted(report.picture) if report.picture else Image.new("L", (1, 1))
    height = picture.height + 2 * _MARGIN_PX + sum(size * 3 // 2 for _, size, _ in lines)
    page = Image.new("RGB", (_WIDTH_PX, height))
    page.paste(picture, ((_WIDTH_PX - picture.width) // 2, 0))
    pen = ImageDraw.Draw(page)
    pen.rectangle((0, picture.height, _WIDTH_PX, height), _PANEL)
    top = picture.height + _MARGIN_PX
    for line, size, colour in lines:
        pen.text((_MARGIN_PX, top), line, colour, _font(size))
        top += size * 3 // 2
    return page


def _fitted(jpeg: bytes) -> Image.Image:
    pixels = np.asarray(Image.open(io.BytesIO(jpeg)))
    scale = min(1, _WIDTH_PX / max(pixels.shape))
    size = [max(1, round(length * scale)) for length in pixels.shape[1::-1]]
    return Image.fromarray(cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC))


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
