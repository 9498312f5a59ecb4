"""One film in the many forms that DICOM allows."""

import copy
import io
from functools import partial

import imagecodecs
import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from condyle.modality.exposure import Examination, expose
from condyle_models.imaging.files import read_dicom
from condyle_models.imaging.radiograph import Radiograph


def _unsigned(values, bits):
    return values.view(f"u{values.itemsize}") & ((1 << bits) - 1)


def _jpeg(values, bits, predictor):
    options = {"lossless": True, "predictor": predictor, "bitspersample": bits}
    return imagecodecs.jpeg8_encode(_unsigned(values, bits), **options)


def _jpeg_2000(values, bits, **options):
    options = {"codecformat": "j2k", "bitspersample": bits, "mct": False, **options}
    return imagecodecs.jpeg2k_encode(values, **options)


LOSSLESS_ENCODERS = {
    uid.JPEGLosslessSV1: partial(_jpeg, predictor=1),
    uid.JPEGLossless: partial(_jpeg, predictor=6),
    uid.JPEGLSLossless: lambda values, bits: imagecodecs.jpegls_encode(_unsigned(values, bits)),
    uid.JPEG2000Lossless: _jpeg_2000,
    uid.HTJ2KLossless: lambda values, _: imagecodecs.htj2k_encode(values, reversible=True),
    uid.HTJ2KLosslessRPCL: lambda values, _: imagecodecs.htj2k_encode(values, reversible=True),
}
LOSSY_ENCODERS = {
    uid.JPEGLSNearLossless: lambda values, _: imagecodecs.jpegls_encode(values, 2),
    uid.JPEG2000: partial(_jpeg_2000, level=50, reversible=False),
    uid.HTJ2K: lambda values, _: imagecodecs.htj2k_encode(values, reversible=False),
    uid.JPEGExtended12Bit: lambda values, _: imagecodecs.jpeg8_encode(values, 90, bitspersample=12),
    uid.JPEGBaseline8Bit: lambda values, _: imagecodecs.jpeg8_encode(values, 95),
}
ENCODERS = LOSSLESS_ENCODERS | LOSSY_ENCODERS
LOSSLESS_SYNTAXES = [*uid.UncompressedTransferSyntaxes, uid.RLELossless, *LOSSLESS_ENCODERS]


def shades(seed=0, shape=(97, 81)):
    """A smooth, lopsided picture of odd size that uses all of 8 bits."""
    rng = np.random.default_rng(seed)
    field = rng.normal(size=shape).cumsum(0).cumsum(1)
    return np.rint(255 * (field - field.min()) / np.ptp(field)).astype(np.uint8)


def film(values, photometric="MONOCHROME2", bits=None, **attributes):
    """A DX with these stored values, of their own type."""
    dataset = expose(np.ones((1, 1), int), Examination())
    del dataset.PresentationLUTShape, dataset.WindowCenter, dataset.WindowWidth
    bits = bits or 8 * values.itemsize
    dataset.set_pixel_data(np.ascontiguousarray(values), photometric, bits)
    dataset.update(attributes)
    return dataset


def in_syntax(dataset, syntax, change=lambda codestream: codestream, fragments=1):
    """The file's bytes, with `change` made to its compressed frame."""
    dataset = copy.deepcopy(dataset)
    if syntax in ENCODERS:
        encoded = ENCODERS[syntax](dataset.pixel_array, dataset.BitsStored)
    elif syntax == uid.RLELossless:
        dataset.compress(syntax, encoding_plugin="pydicom", generate_instance_uid=False)
        encoded = pydicom.encaps.get_frame(dataset.PixelData, 0)
    elif syntax == uid.ExplicitVRBigEndian and dataset.BitsAllocated == 16:
        dataset.PixelData = np.frombuffer(dataset.PixelData, "u2").byteswap().tobytes()
    if syntax.is_compressed:
        return with_codestream(dataset, syntax, change(bytes(encoded)), fragments)
    return _written(dataset, syntax)


def with_codestream(dataset, syntax, codestream, fragments=1):
    dataset.PixelData = encapsulate([codestream], fragments, has_bot=False)
    dataset["PixelData"].VR = "OB"
    return _written(dataset, syntax)


def _written(dataset, syntax):
    dataset.file_meta.TransferSyntaxUID = syntax
    buffer = io.BytesIO()
    pydicom.dcmwrite(buffer, dataset, enforce_file_format=True)
    return buffer.getvalue()


def read(source):
    """What the models see of a dataset, or of a file's bytes."""
    encoded = source if isinstance(source, bytes) else in_syntax(source, uid.ExplicitVRLittleEndian)
    return Radiograph.from_dataset(read_dicom(io.BytesIO(encoded)))


def with_text(character_set, name):
    """A file with exactly these bytes, which pydicom would not write."""
    dataset = film(shades(), SpecificCharacterSet="ISO 2022 IR 100", PatientName="N" * 32)
    dataset.PatientID = "P1"
    encoded = in_syntax(dataset, uid.ExplicitVRLittleEndian)
    encoded = encoded.replace(b"ISO 2022 IR 100 ", character_set.ljust(16))
    return encoded.replace(b"N" * 32, name.ljust(32))


def look_up_table(entries):
    item = Dataset()
    item.add_new("LUTDescriptor", "US", [len(entries), 0, 16])
    item.add_new("LUTData", "OW", np.asarray(entries, "<u2").tobytes())
    return [item]


def any_lossless_form(rng, values, **attributes):
    """8-bit values under a random depth, sign, polarity, rescale, window and syntax."""
    bits, signed = int(rng.integers(8, 17)), bool(rng.integers(2))
    polarity = rng.choice(["plain", "MONOCHROME1", "INVERSE", "both", "slope"])
    stored = values.astype(int) if polarity == "plain" else 255 - values.astype(int)
    stored = stored * rng.integers(1, (1 << bits - 8) + 1) - signed * (1 << bits - 1)
    syntax = LOSSLESS_SYNTAXES[rng.integers(len(LOSSLESS_SYNTAXES))]
    size = 1 if bits == 8 and (syntax.is_compressed or rng.integers(2)) else 2
    photometric = "MONOCHROME1" if polarity in ("MONOCHROME1", "both") else "MONOCHROME2"
    dataset = film(stored.astype(f"{'ui'[signed]}{size}"), photometric, bits, **attributes)
    if polarity in ("INVERSE", "both"):
        dataset.PresentationLUTShape = "INVERSE"
    dataset.RescaleSlope = round(rng.uniform(0.1, 4), 3) * (-1 if polarity == "slope" else 1)
    dataset.RescaleIntercept = int(rng.integers(-2000, 2000))
    if windows := rng.integers(3):
        dataset.WindowCenter = rng.integers(-500, 5000, windows).tolist()
        dataset.WindowWidth = rng.integers(1, 5000, windows).tolist()
    if rng.integers(2):
        dataset.NumberOfFrames = 1
    return in_syntax(dataset, syntax, fragments=int(rng.integers(1, 4)))
