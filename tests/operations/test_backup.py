import threading
from concurrent.futures import ThreadPoolExecutor

import pydicom
import pytest

from condyle import backup, erasure
from condyle.store.schema import metadata
from condyle.store.tables import Delivery, Instance, Job, Result
from condyle_models.errors import CondyleError
from tests.support.commands import invoke
from tests.support.programs import eventually
from tests.support.sites import finding, open_site, pacs_at, receive, record, rows, small_film

FOUND = finding("implant", "Depuy")


def tables(site):
    with site.database.read() as session:
        return {
            table.name: session.execute(table.select().order_by(*table.primary_key)).all()
            for table in metadata.sorted_tables
            if table.name != "audit"
        }


def test_a_backup_taken_under_load_restores_whole(new_site, tmp_path):
    site, acknowledged, stop = new_site(destinations=[pacs_at(104)]), [], threading.Event()

    def load():
        while not stop.is_set():
            acknowledged.append(record(site, small_film(), FOUND).instance.sop_uid)

    with ThreadPoolExecutor(2) as pool:
        writers = [pool.submit(load) for _ in range(2)]
        try:
            eventually(lambda: len(acknowledged) >= 10)
            before = set(acknowledged)
            manifest = backup.back_up(site, tmp_path / "backup")
            assert len(acknowledged) > len(before)
        finally:
            stop.set()
    for writer in writers:
        writer.result()

    restored = new_site()
    backup.restore(restored, tmp_path / "backup")
    instances = rows(restored, Instance)
    assert manifest.lost == ()
    assert before <= {instance.sop_uid for instance in instances}
    assert len(rows(restored, Job)) == len(instances)
    assert len(rows(restored, Delivery)) == 2 * len(rows(restored, Result))
    for instance in instances:
        assert (
            pydicom.dcmread(restored.images.path(instance.file)).SOPInstanceUID == instance.sop_uid
        )
    assert receive(restored, small_film()).instance.id > instances[-1].id


def test_a_backup_moves_a_site_from_sqlite_to_either_database(new_site, tmp_path):
    site, restored = open_site(tmp_path, destinations=[pacs_at(104)]), new_site()
    record(site, small_film(PatientName="MÜLLER^Zoë"), FOUND, picture=bytes(range(256)))
    (site.settings.data_dir / "models").mkdir()
    (site.settings.data_dir / "models" / "record.json").write_text("{}")
    backup.back_up(site, tmp_path / "backup")
    backup.restore(restored, tmp_path / "backup")
    assert tables(restored) == tables(site)
    assert (restored.settings.data_dir / "models" / "record.json").read_text() == "{}"


def test_a_patient_erased_during_the_backup_is_not_in_it(site, tmp_path, monkeypatch):
    for patient_id in ("A", "B"):
        receive(site, small_film(PatientID=patient_id))
    copy, pending = backup._copy, [erasure.find_holdings(site, "A")]

    def erase_then_copy(source, target):
        while pending:
            erasure.erase(site, pending.pop(), "tester")
        return copy(source, target)

    monkeypatch.setattr(backup, "_copy", erase_then_copy)
    manifest = backup.back_up(site, tmp_path / "backup")
    assert manifest.lost == ()
    assert len(manifest.checksums) == 2


def test_a_lost_image_is_named_and_the_rest_is_saved(site, tmp_path, monkeypatch):
    monkeypatch.setenv("CONDYLE_DATA_DIR", str(site.settings.data_dir))
    lost, _ = (receive(site, small_film()).instance for _ in range(2))
    site.images.remove([lost.file])
    with pytest.raises(CondyleError, match="lacks 1 images"):
        invoke("backup", tmp_path / "backup")
    assert "Checked 2 files" in invoke("restore", tmp_path / "backup", "--check").stdout


def test_a_damaged_or_unfinished_backup_is_refused(site, tmp_path):
    receive(site, small_film())
    folder, restored = tmp_path / "backup", open_site(tmp_path / "new")
    backup.back_up(site, folder)
    with pytest.raises(CondyleError, match="in use"):
        backup.restore(site, folder)
    next(folder.rglob("*.dcm")).write_bytes(b"")
    with pytest.raises(CondyleError, match="damaged"):
        backup.restore(restored, folder)
    (folder / backup.MANIFEST_FILE).unlink()
    with pytest.raises(CondyleError, match="no finished backup"):
        backup.restore(restored, folder)
    assert rows(restored, Instance) == []


def test_a_backup_that_would_be_worthless_is_refused(site, tmp_path):
    with pytest.raises(CondyleError, match="database is empty"):
        backup.back_up(site, tmp_path / "backup")
    receive(site, small_film())
    with pytest.raises(CondyleError, match="inside the data folder"):
        backup.back_up(site, site.settings.data_dir / "backup")
    with pytest.raises(CondyleError, match="not empty"):
        backup.back_up(site, tmp_path)
