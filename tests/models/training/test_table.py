import pytest

from condyle_models.errors import CondyleError
from condyle_models.training.table import read_cases


def read(folder, text):
    for name in ("a.png", "b.png"):
        (folder / name).touch()
    (folder / "labels.csv").write_bytes(text.encode())
    return [(c.file.name, c.label, c.group) for c in read_cases(folder, ("Depuy", "Zimmer"))]


@pytest.mark.parametrize(
    "text",
    [
        "file,label,group\na.png,Depuy,p1\nb.png,Zimmer,p2",
        "\ufeffFile;Label;Group\r\na.png;DEPUY;P1\r\n;;\r\nb.png ; zimmer;p2\r\n",
        "Our implants, 2026\n\ngroup\tmanufacturer\tfile\np1\tDepuy\ta.png\np2\tZimmer\t.\\b.png\n",
        'file, label, group\n"a.png", "Depuy", p1\na.png,Depuy,p1\nb.png,Zimmer,p2,',
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    assert read(tmp_path, text) == [("a.png", "Depuy", "p1"), ("b.png", "Zimmer", "p2")]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a.png,Depy,p1", "line 2: label 'Depy' is not Depuy or Zimmer"),
        ("a.png,Depuy,p1\nb.png,Zimmer", "line 3: the group cell is empty"),
        ("c.png,Depuy,p1", "c.png does not exist"),
        ("a.png,Depuy,p1\na.png,Zimmer,p1", "listed before"),
        ("", "no rows"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, rows, message):
    with pytest.raises(CondyleError, match=message):
        read(tmp_path, f"file,label,group\n{rows}")
