import io

import openpyxl
import pytest

from condyle_models.errors import CondyleError
from condyle_models.training.table import read_cases


def read(folder, text, encoding="utf-8"):
    for name in ("a.png", "b.png"):
        (folder / name).touch()
    (folder / "labels.csv").write_bytes(text.encode(encoding) if isinstance(text, str) else text)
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
        ("a.png,Depy,p1", "cell B2: label 'Depy' is not Depuy or Zimmer"),
        ("a.png,Depuy,p1\nb.png,Zimmer", "cell C3: the group is empty"),
        ("c.png,Depuy,p1", "cell A2: .*c.png does not exist"),
        ("a.png,Depuy,p1\na.png,Zimmer,p1", "listed before"),
        ("", "no rows"),
    ],
)
def test_a_mistake_is_named_with_its_cell(tmp_path, rows, message):
    with pytest.raises(CondyleError, match=message):
        read(tmp_path, f"file,label,group\n{rows}")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("group", ["müller", "é", "o’neill", "åsa-ñ"])
def test_each_encoding_that_excel_saves(tmp_path, encoding, group):
    text = f"file\tlabel\tgroup\r\na.png\tDepuy\u00a0\t{group}\r\n"
    assert read(tmp_path, text, encoding) == [("a.png", "Depuy", group)]


def workbook(**sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def test_a_workbook_with_a_title_a_margin_and_numbers(tmp_path):
    rows = [
        [],
        [None, "Ours"],
        [None, "File name", "Maker", "Patient"],
        [None, "a.png", "depuy", 17],
    ]
    assert read(tmp_path, workbook(Notes=[["hello"]], Labels=rows)) == [("a.png", "Depuy", "17")]
    with pytest.raises(CondyleError, match="sheet Labels, cell C5: label 'Z'"):
        read(tmp_path, workbook(Labels=[*rows, [None, "b.png", "Z", 18]]))
    with pytest.raises(CondyleError, match="keep one sheet"):
        read(tmp_path, workbook(Old=rows, New=rows))


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"PK\x03\x04 cut short", "cannot read"), (b"file,maker,grade,group\n", "cell B1: more than")],
)
def test_a_broken_or_ambiguous_file_is_refused(tmp_path, content, message):
    with pytest.raises(CondyleError, match=message):
        read(tmp_path, content)
