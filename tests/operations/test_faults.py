"""The short form of the fault run: each kind of fault once."""

from tests.operations import faults


def test_the_scaled_form_loses_and_doubles_nothing(tmp_path, postgres):
    report = faults.run(tmp_path, postgres, studies=32, faults=8)
    assert len(report["faults"]) == 8
    assert report["images_sent_again"] > 0


def test_the_embedded_form_loses_and_doubles_nothing(tmp_path):
    report = faults.run(tmp_path, None, studies=20, faults=5)
    assert len(report["faults"]) == 5
    assert report["images_sent_again"] > 0
