"""One series in the many forms that scanners and archives give it."""

from copy import deepcopy

import imagecodecs
import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate

from condyle_models.acl.frames import read_series
from condyle_models.acl.stack import assemble
from condyle_models.acl.volume import Volume

SAGITTAL = (0, 1, 0, 0, 0, -1)
CORONAL = (1, 0, 0, 0, 0, -1)
AXIAL = (1, 0, 0, 0, 1, 0)

_ENCODERS = {
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEG2000Lossless: lambda a: imagecodecs.jpeg2k_encode(
        a, codecformat="J2K", reversible=True
    ),
    uid.JPEGLosslessSV1: lambda a: imagecodecs.jpeg8_encode(a, lossless=True, bitspersample=16),
}
LOSSLESS = (
    uid.ExplicitVRLittleEndian,
    uid.ImplicitVRLittleEndian,
    uid.ExplicitVRBigEndian,
    uid.DeflatedExplicitVRLittleEndian,
    uid.RLELossless,
    *_ENCODERS,
)


def noise_series(count=10, *, cosines=SAGITTAL, step_mm=3.0, x_mm=0.0, shape=(80, 96), **tags):
    """Fat-suppressed PD slices of noise, in order along the normal."""
    rng = np.random.default_rng(0)
    normal = np.abs(np.cross(cosines[:3], cosines[3:]))
    series = uid.generate_uid()
    images = []
    for index in range(count):
        image = Dataset()
        image.file_meta = FileMetaDataset()
        image.SOPClassUID = uid.MRImageStorage
        image.set_pixel_data(rng.integers(4096, size=shape, dtype=np.uint16), "MONOCHROME2", 16)
        position = np.array([x_mm, -48, 40]) + index * step_mm * normal
        image.update(
            {
                "Modality": "MR",
                "SeriesInstanceUID": series,
                "FrameOfReferenceUID": "1.2.3",
                "SeriesNumber": 1,
                "InstanceNumber": index + 1,
                "ImageType": ["ORIGINAL", "PRIMARY", "M"],
                "ImagePositionPatient": position.round(4).tolist(),
                "ImageOrientationPatient": np.round(cosines, 6).tolist(),
                "PixelSpacing": [1, 1],
                "SliceThickness": step_mm,
                "RepetitionTime": 3000,
                "EchoTime": 35,
                "ScanOptions": "FS",
            }
            | tags
        )
        images.append(image)
    return images


def altered(images, **tags):
    """New instances with other attributes. None removes one."""
    copies = deepcopy(images)
    for image in copies:
        image.SOPInstanceUID = uid.generate_uid()
        for keyword, value in tags.items():
            image.pop(keyword, None)
            if value is not None:
                setattr(image, keyword, value)
    return copies


def repainted(images, paint, photometric="MONOCHROME2", **tags):
    copies = altered(images, **tags)
    for image in copies:
        pixels = np.ascontiguousarray(paint(image.pixel_array))
        image.set_pixel_data(pixels, photometric, 8 * pixels.itemsize)
    return copies


def turned(images, quarters, mirrored):
    """The same anatomy, stored another way up."""
    result = []
    for image in images:
        rows_mm, columns_mm = image.PixelSpacing
        across, down = np.reshape(image.ImageOrientationPatient, (2, 3))
        row, column = np.indices(image.pixel_array.shape)[..., None]
        points = image.ImagePositionPatient + row * rows_mm * down + column * columns_mm * across

        def turn(array):
            return np.rot90(array[:, ::-1] if mirrored else array, quarters)

        points = turn(points)
        steps = np.array([points[0, 1], points[1, 0]]) - points[0, 0]
        lengths = np.linalg.norm(steps, axis=1)
        result += repainted(
            [image],
            turn,
            ImagePositionPatient=points[0, 0].round(5).tolist(),
            ImageOrientationPatient=(steps / lengths[:, None]).round(6).ravel().tolist(),
            PixelSpacing=lengths[::-1].round(6).tolist(),
        )
    return result


def enhanced(images):
    """One Enhanced MR object, whose geometry and timing stand only in its functional groups."""

    def groups(**macros):
        holder = Dataset()
        for keyword, attributes in macros.items():
            item = Dataset()
            item.update({name: value for name, value in attributes.items() if value is not None})
            setattr(holder, keyword, [item])
        return holder

    def taken(image, *keywords):
        return {keyword: image.get(keyword) for keyword in keywords}

    first = images[0]
    moved = "ImagePositionPatient ImageOrientationPatient PixelSpacing SliceThickness EchoTime"
    moved += (
        " SpacingBetweenSlices RepetitionTime ScanOptions Laterality RescaleSlope RescaleIntercept"
    )
    (whole,) = altered([first], **dict.fromkeys(moved.split()))
    whole.SOPClassUID = uid.EnhancedMRImageStorage
    whole.SpectrallySelectedSuppression = "FAT" if first.get("ScanOptions") == "FS" else "NONE"
    whole.SharedFunctionalGroupsSequence = [
        groups(
            PixelMeasuresSequence=taken(
                first, "PixelSpacing", "SliceThickness", "SpacingBetweenSlices"
            ),
            MRTimingAndRelatedParametersSequence=taken(first, "RepetitionTime"),
            FrameAnatomySequence={"FrameLaterality": first.get("Laterality") or "U"},
        )
    ]
    whole.PerFrameFunctionalGroupsSequence = [
        groups(
            PlanePositionSequence=taken(image, "ImagePositionPatient"),
            PlaneOrientationSequence=taken(image, "ImageOrientationPatient"),
            PixelValueTransformationSequence=taken(image, "RescaleSlope", "RescaleIntercept"),
            MREchoSequence={"EffectiveEchoTime": float(image.EchoTime)},
            MRImageFrameTypeSequence={"FrameType": image.ImageType},
        )
        for image in images
    ]
    whole.set_pixel_data(np.stack([image.pixel_array for image in images]), "MONOCHROME2", 16)
    return [whole]


def encoded(images, syntax):
    copies = deepcopy(images)
    for image in copies:
        frames = image.pixel_array.reshape(-1, image.Rows, image.Columns)
        if syntax == uid.RLELossless:
            image.compress(syntax)
        elif syntax == uid.ExplicitVRBigEndian:
            image.PixelData = frames.astype(">u2").tobytes()
        elif syntax in _ENCODERS:
            image.PixelData = encapsulate([bytes(_ENCODERS[syntax](frame)) for frame in frames])
            image["PixelData"].VR = "OB"
        image.file_meta.TransferSyntaxUID = syntax
    return copies


def save(images, folder):
    """Files named in the order given, after any that the folder already has."""
    folder.mkdir(parents=True, exist_ok=True)
    start = len(list(folder.iterdir()))
    paths = [folder / f"{start + index:04}.dcm" for index in range(len(images))]
    for image, path in zip(images, paths, strict=True):
        image.save_as(path, enforce_file_format=True)
    return paths


def stack_of(images, folder):
    (series,), unreadable = read_series(save(images, folder))
    assert not unreadable
    return assemble(series)


def pixels_of(stack):
    volume = Volume.from_stack(stack)
    return np.stack([volume.section(index) for index in range(len(volume))])
