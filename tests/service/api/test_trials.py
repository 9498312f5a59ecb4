import base64
import io

import numpy as np
from PIL import ExifTags, Image

from condyle.api.trials import AT_ONCE
from condyle.modality.exposure import Examination
from condyle.modality.simulated import simulated_knee, simulated_stem
from condyle.store.tables import Delivery, Study
from tests.support.sites import encode, rows


def upload(api, **files):
    return api.admin.post("/api/v1/trials", files=[("files", file) for file in files.items()])


def test_a_trial_takes_each_format_and_keeps_nothing(api_with):
    api = api_with(test_mode=True)
    knee, png = simulated_knee(Examination(), posterior_offset_mm=15), io.BytesIO()
    Image.fromarray((knee.pixel_array >> 4).astype(np.uint8)).save(png, "PNG")
    files = {"../knee.dcm": encode(knee), "knee.png": png.getvalue(), "notes.txt": b"no image"}
    dicom, picture, text = upload(api, **files).raise_for_status().json()["items"]
    assert (dicom["source"], dicom["side"], dicom["label"]) == ("../knee.dcm", "right", "reject")
    assert dicom["headline"].startswith("TEST ")
    assert Image.open(io.BytesIO(base64.b64decode(dicom["picture"]))).format == "JPEG"
    assert picture["label"] == "reject"
    assert (text["status"], text["picture"]) == ("failed", None)
    assert rows(api.site, Study) == rows(api.site, Delivery) == []
    assert list(api.app.state.bench.folder.iterdir()) == []


def test_views_of_a_stem_get_one_result_without_their_location(api_with):
    api, exif, files = api_with(test_mode=True), Image.Exif(), []
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSAreaInformation: "Somewhere"}
    for view in simulated_stem(Examination()):
        Image.fromarray(view.pixel_array).save(jpeg := io.BytesIO(), "JPEG", quality=92, exif=exif)
        assert b"Somewhere" in jpeg.getvalue()
        files.append(("files", jpeg.getvalue()))
    (stem,) = api.admin.post("/api/v1/trials?one_stem=true", files=files).json()["items"]
    assert (stem["label"], stem["attributes"]) == ("severe", {"views": "4"})
    assert not Image.open(io.BytesIO(base64.b64decode(stem["picture"]))).getexif()


def test_a_trial_has_limits(api_with):
    api = api_with(access={"upload_mb": 1}, analysis={"timeout_s": 0.01})
    assert "larger than 1 MB" in upload(api, large=bytes(2 << 20)).text
    assert "took over" in upload(api, slow=b"x").text
    assert api.post("/trials").status_code == 400
    for _ in range(AT_ONCE):
        assert api.app.state.bench.places.acquire(blocking=False)
    assert upload(api, one_more=b"x").status_code == 429
