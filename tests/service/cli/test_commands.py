import shutil
import subprocess
import sys

import cv2
import pytest

from condyle.cli.showcase import free_port
from condyle.modality.exposure import Examination
from condyle.modality.simulated import simulated_knee, simulated_mr, simulated_shoulder
from condyle.receive.listener import Listener
from condyle.store import tokens
from condyle.store.tables import Instance
from condyle_models.errors import CondyleError
from condyle_models.runtime.shelf import SHIPPED
from tests.support.commands import invoke, json_lines
from tests.support.programs import condyle
from tests.support.sites import open_site, rows, save, small_film

FIELDS = "source pipeline status label confidence scores measurements attributes reason model"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Images as people keep them: among other files, and not always named for what they are."""
    folder = tmp_path_factory.mktemp("images")
    shoulder = simulated_shoulder(Examination())
    save(shoulder, folder / "implant")
    cv2.imwrite(folder / "implant.png", shoulder.pixel_array * 16)
    save(simulated_knee(Examination(), 15), folder / "knee.DCM")
    (folder / "broken.dcm").write_bytes(b"no image")
    (folder / "notes.txt").write_text("no image")
    (folder / ".DS_Store").write_text("no image")
    return folder


def test_analyze_routes_each_image_of_a_folder(folder):
    broken, dicom, png, knee = json_lines("analyze", folder)
    assert list(dicom) == FIELDS.split()
    assert (broken["status"], broken["source"]) == ("failed", str(folder / "broken.dcm"))
    assert (dicom["pipeline"], dicom["label"], knee["pipeline"]) == ("implant", "Depuy", "knee")
    assert png["scores"] == pytest.approx(dicom["scores"], abs=1e-3)


def test_analyze_gives_one_line_for_each_mr_series(tmp_path):
    for number, dataset in enumerate(simulated_mr(Examination())):
        save(dataset, tmp_path / f"IM.{number}")
    chosen, *others = json_lines("analyze", tmp_path)
    assert (chosen["pipeline"], chosen["label"], chosen["scores"]) == ("acl", None, {})
    assert [other["status"] for other in others] == ["not_applicable"] * 3


def test_evaluate_counts_every_case(folder, tmp_path):
    table = tmp_path / "labels.csv"
    cases = (("implant", "depuy"), ("implant.png", "Zimmer"), ("broken.dcm", "Depuy"))
    table.write_text("file,label,group\n" + "".join(f"{folder / f},{x},{f}\n" for f, x in cases))
    (score,) = json_lines("evaluate", "implant", "--data", table)
    assert (score["n"], score["accuracy"], score["coverage"]) == (3, 1 / 3, 2 / 3)


def test_the_router_and_the_implant_model_are_live():
    modes = {
        line["pipeline"]: (line["evidence"], line["mode"]) for line in json_lines("models", "list")
    }
    assert modes["router"] == modes["implant"] == ("validated", "live")
    assert modes["acl"] == ("unvalidated", "shadow")


def test_send_wraps_pictures_and_names_what_it_cannot_send(folder, tmp_path):
    port = free_port()
    site = open_site(tmp_path, dicom={"port": port})
    with Listener(site):
        sent = invoke("send", folder, "--to", f"CONDYLE@127.0.0.1:{port}")
    assert (sent.exit_code, len(rows(site, Instance))) == (1, 3)
    assert "broken.dcm" in sent.stderr
    assert "Sent 3 of 4" in sent.stdout


def test_send_says_when_nobody_listens(tmp_path):
    sent = invoke("send", save(small_film(), tmp_path / "a"), "--to", f"A@127.0.0.1:{free_port()}")
    assert sent.exit_code == 1
    assert "cannot reach" in sent.stderr


def test_token_create_prints_the_token_alone(site, monkeypatch):
    monkeypatch.setenv("CONDYLE_DATA_DIR", str(site.settings.data_dir))
    (secret,) = invoke("token", "create", "--role", "radiologist").stdout.splitlines()
    with site.database.read() as session:
        assert tokens.find(session, secret).role == "radiologist"


@pytest.mark.parametrize("reachable", [True, False])
def test_doctor_echoes_each_destination(orthanc, tmp_path, reachable):
    (config := tmp_path / "condyle.toml").write_text(
        '[[destinations]]\nname = "pacs"\nkind = "dicom"\n'
        'host = "127.0.0.1"\nae_title = "ORTHANC"\n'
        f"port = {orthanc.port if reachable else free_port()}"
    )
    checked = invoke("doctor", "--config", config)
    assert checked.exit_code == (0 if reachable else 1), checked.stdout
    assert ("FAIL  destination pacs" in checked.stdout) != reachable


def test_a_damaged_model_is_refused(folder, tmp_path):
    bundle = shutil.copytree(SHIPPED / "router", tmp_path / "router")
    (bundle / "router.onnx").write_bytes(b"damaged")
    with pytest.raises(CondyleError, match="checksum"):
        invoke("analyze", folder / "implant", "--bundle", bundle)


def test_a_mistake_gives_one_line_and_no_traceback():
    ran = condyle("analyze", "no-such-file")
    assert (ran.returncode, ran.stderr) == (1, "condyle: no-such-file does not exist\n")


def test_the_demo_runs_without_the_training_libraries(tmp_path):
    for name in ("torch", "timm", "sklearn", "scipy", "matplotlib", "onnx"):
        (tmp_path / f"{name}.py").write_text("raise ImportError")
    command = [sys.executable, "-m", "condyle", "demo"]
    demo = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert (demo.returncode, demo.stderr) == (0, "")
    for expected in (
        "SIMULATED",
        "knee: Reject suggested",
        "knee: Accept",
        "received key image: TEST AI Implant maker: Depuy",
        "received SR: TEST AI Suspected complete ACL tear",
        "received HL7: TEST Suspected complete ACL tear",
        "received key image: TEST AI Moderate or severe taper corrosion (R)",
        "received HL7: TEST Moderate or severe taper corrosion",
    ):
        assert expected in demo.stdout
