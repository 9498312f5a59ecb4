import pydicom
from pydicom import uid

from condyle.store.tables import Instance
from condyle_models.imaging.radiograph import Radiograph
from tests.support.programs import storescu
from tests.support.sites import rows

PROPOSALS = {
    uid.JPEG2000: "-xw",
    uid.JPEG2000Lossless: "-xv",
    uid.JPEGExtended12Bit: "-xx",
    uid.JPEGLosslessSV1: "-xs",
    uid.JPEGLSLossless: "-xt",
    uid.JPEGLSNearLossless: "-xu",
    uid.RLELossless: "-xr",
}


def test_each_real_radiograph_is_received_from_dcmtk_and_decoded(listen, shared):
    site, port = listen()
    files = sorted((shared / "dicom" / "radiographs").iterdir())
    for count, file in enumerate(files, start=1):
        source = pydicom.dcmread(file, force=True)
        proposal = PROPOSALS.get(source.file_meta.get("TransferSyntaxUID"), "-x=")
        sent = storescu(port, file, options=["-R", proposal])
        instances = rows(site, Instance)
        assert (sent.returncode, len(instances)) == (0, count), f"{file.name}: {sent.stderr}"
        stored = site.images.path(instances[-1].file)
        assert pydicom.dcmread(stored).PixelData == source.PixelData
        assert Radiograph.read(stored).pixels.std() > 0.1
    assert len(files) == 11
