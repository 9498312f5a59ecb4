import pytest

from condyle.settings import Settings
from condyle_models.errors import CondyleError

PACS = '[[destinations]]\nname="a"\nkind="dicom"\nhost="127.0.0.1"\nport=104\nae_title="P"\n'


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "condyle.toml").write_text(text, encoding)
    return Settings.load(tmp_path / "condyle.toml")


def test_the_defaults_listen_on_loopback_only():
    settings = Settings.load(None)
    assert settings.dicom.host == settings.http.host == "127.0.0.1"
    assert not settings.test_mode


def test_variables_override_single_keys_of_the_file(tmp_path, monkeypatch):
    monkeypatch.setenv("CONDYLE_DICOM__PORT", "104")
    settings = load(
        tmp_path, 'data_dir = "d"\r\n[dicom]\r\nae_title = "X"\r\nport = 1', "utf-8-sig"
    )
    assert (settings.dicom.ae_title, settings.dicom.port) == ("X", 104)
    assert settings.data_dir == tmp_path / "d"
    assert Settings.given().dicom.port == 11112


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[dicom]\nprot = 104", "dicom.prot: Extra"),
        ('[dicom]\nhost = "0.0.0.0"', "needs a list of"),
        ('[dicom]\nae_title = "LONGER_THAN_SIXTEEN"', "dicom.ae_title"),
        ("[pipelines.elbow]", "elbow is not one of"),
        ("[pipelines.knee]\nnonsense = 1", "nonsense"),
        (PACS * 2, "same name"),
        (PACS.replace("dicom", "fax"), "fax"),
        ("port = ", "cannot read"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(CondyleError, match=message):
        load(tmp_path, text)
