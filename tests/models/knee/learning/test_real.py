from condyle_models.knee.learning.real import LABELS, PublicFilms, read_table


def test_every_test_film_was_read_twice_and_once_mirrored():
    readings = {}
    for row in read_table(LABELS / "test_readings.csv"):
        readings.setdefault(row["file"], set()).add((row["mirrored"], row["facing_as_shown"]))
    assert len(readings) == 43
    for (mirrored, facing), (other_mirrored, other_facing) in readings.values():
        assert mirrored != other_mirrored
        assert facing != other_facing


def test_no_test_patient_is_marked_for_training(shared):
    patients = {
        f"unifesp/{r['file']}": r["group"] for r in read_table(shared / "unifesp/labels.csv")
    }
    trained = {patients.get(row["file"]) for row in read_table(LABELS / "knees.csv")} - {None}
    tested = {reading.group for reading in PublicFilms(shared).readings()}
    assert len(tested) == 28
    assert trained
    assert not trained & tested
