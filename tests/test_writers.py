import csv
import io

import numpy as np
import openpyxl
import pytest
from recordings import random_text

from vhtools.errors import VhError
from vhtools.formats.items import Item
from vhtools.formats.manifests import read_manifest
from vhtools.formats.writers import CSV, JSONL, TSV, XLSX


def written(file_format, *records):
    stream = io.BytesIO()
    file_format.write(map(Item, records), stream)
    return stream.getvalue()


@pytest.mark.parametrize("file_format", [JSONL, CSV, TSV, XLSX], ids=lambda f: f.name)
def test_any_text_survives_writing_and_reading(file_format):
    rng = np.random.default_rng(0)
    records = [{"audio": f"{n}.wav", "note": random_text(rng)} for n in range(500)]
    if file_format is XLSX:  # XML has one kind of line break
        records = [record for record in records if "\r" not in record["note"]]
    data = written(file_format, *records)
    assert [row for _, row in read_manifest(io.BytesIO(data), data[:64])] == records


def test_missing_values_are_null_and_numpy_values_are_plain():
    record = {"a": float("nan"), "b": [np.float32("inf"), np.int64(3)], "c": "ɲ"}
    assert written(JSONL, record).decode() == '{"a": null, "b": [null, 3], "c": "ɲ"}\n'


def test_columns_that_first_appear_late_are_kept():
    data = written(CSV, {"id": "a", "error": "bad"}, {"id": "b", "words": [{"w": 1}]})
    assert data.decode() == 'id,words,error\na,,bad\nb,"[{""w"": 1}]",\n'


def test_csv_defuses_formulas_and_leaves_signs_alone():
    texts = ["=1+1", "@SUM(A1)", "+cmd|' /C calc'!A0", "-3", "-¡Hola!", "+"]
    _, *cells = csv.reader(io.StringIO(written(CSV, *({"t": t} for t in texts)).decode()))
    assert [cell for (cell,) in cells] == [f"'{text}" for text in texts[:3]] + texts[3:]


def test_xlsx_cells_are_typed_and_never_formulas():
    record = {"a": "=1+1", "b": "007", "c": 1.5, "d": "tʃ\x07", "e": "#N/A"}
    cells = openpyxl.load_workbook(io.BytesIO(written(XLSX, record))).active[2]
    assert [cell.value for cell in cells] == ["=1+1", "007", 1.5, "tʃ\ufffd", "#N/A"]
    assert [cell.data_type for cell in cells] == ["s", "s", "n", "s", "s"]


def test_xlsx_refuses_to_truncate_a_cell():
    with pytest.raises(VhError, match="32767"):
        written(XLSX, {"text": "a" * 40_000})
