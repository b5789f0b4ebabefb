import datetime
import io

import openpyxl
import pytest

from vhtools.errors import InputError
from vhtools.formats.manifests import read_manifest

ROW = {"audio": "a.wav", "text": "¿Qué, niño?", "group": "007"}
COMMAS = 'audio,text,group\na.wav,"¿Qué, niño?",007\n'
JSON = '{"audio": "a.wav", "text": "¿Qué, niño?", "group": "007"}\r\n\r\n'


def rows(data):
    data = data.encode() if isinstance(data, str) else data
    return [row for _, row in read_manifest(io.BytesIO(data), data[:64])]


@pytest.mark.parametrize(
    "data",
    [
        COMMAS,
        COMMAS.encode("utf-8-sig"),
        COMMAS.replace("\n", "\r").encode("mac-roman"),
        "sep=;\r\nAudio;Text ;group;\r\na.wav;¿Qué, niño?;007;\r\n;;;\r\n".encode("cp1252"),
        "audio\ttext\tgroup\na.wav\t¿Qué, niño?\t007".encode("utf-16"),
        "Study 4, audio list\n\n" + COMMAS + "audio,text,group\n",
        'audio, text, group\na.wav, "¿Qué, niño?", 007\n',
        JSON.encode("utf-8-sig"),
        JSON.encode("utf-16"),
    ],
)
def test_manifests_as_people_save_them(data):
    assert rows(data) == [ROW]


def test_bare_quote_in_tsv_does_not_swallow_rows():
    texts = [row["text"] for row in rows('audio\ttext\na\t"Hola\nb\t"Sí", dijo\n')]
    assert texts == ['"Hola', '"Sí", dijo']


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("audio,text\na,b\nc,hola, niño\n", "3 cells under 2 columns"),
        ("audio,text\na,b\nc", "mid-record"),
        ('audio,end\na,1\nb,"1,500"\n', "two readings"),
        ('{"audio": "a"}\n{"audio": "b', "mid-record"),
        ('{"audio": "a"}\n[1]\n', "not a JSON object"),
    ],
)
def test_bad_row_fails_alone(data, cause):
    good, bad = rows(data)
    assert good["audio"] == "a"
    assert isinstance(bad, InputError)
    assert cause in str(bad)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("file,text\na,b\n", "column named audio"),
        ("audio,age,age\na,1,2\n", "two columns"),
        ('audio,text\na,"open\nb,c\n', "line 2 has unbalanced quotes"),
        ('[{"audio": "a"}]', "JSON array"),
        (b"PK\x03\x04 cut", "xlsx"),
    ],
)
def test_unusable_manifest(data, cause):
    with pytest.raises(InputError, match=cause):
        rows(data)


def test_workbook_with_notes_title_dates_and_padded_numbers():
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes"])
    sheet = workbook.create_sheet()
    for row in (["Title"], [], ["audio", "group", "day"], ["a", 7, datetime.date(2024, 2, 1)]):
        sheet.append(row)
    sheet["B4"].number_format = "000"
    workbook.save(stream := io.BytesIO())
    assert rows(stream.getvalue()) == [{"audio": "a", "group": "007", "day": "2024-02-01"}]
