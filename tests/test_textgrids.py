import io

import numpy as np
import pytest
import textgrid
from recordings import random_text

from vhtools.errors import InputError, UsageError
from vhtools.formats.items import Item
from vhtools.formats.textgrids import find_tier, format_textgrid, read_textgrid, write_textgrid
from vhtools.formats.units import Interval

SHORT_FORM = """File type = "ooTextFile"
Object class = "TextGrid"

-0
2
<exists>
3
"TextTier" "marks" 0 2 1
0.3 "x"
"IntervalTier" "words" 0 2 2 ! a comment with 1 number
0 1e-05 ""
1e-05 2 "él dijo ""sí""
y ya"
"IntervalTier" "marks" 0 2 1
0 2 " "
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_short_form_in_each_encoding(tmp_path, encoding, newline):
    (tmp_path / "a").write_text(SHORT_FORM, encoding=encoding, newline=newline)
    tiers = read_textgrid(tmp_path / "a")
    assert find_tier(tiers, "words").intervals == (Interval('él dijo "sí"\ny ya', 1e-5, 2),)
    assert find_tier(tiers, "1").intervals == (Interval("x", 0.3, 0.3),)
    with pytest.raises(InputError, match=r"several tiers.*3 'marks'"):
        find_tier(tiers, "marks")


def test_cut_off_file(tmp_path):
    (tmp_path / "a").write_text(SHORT_FORM[:-12], encoding="utf-8")
    with pytest.raises(InputError, match="cut off"):
        read_textgrid(tmp_path / "a")


@pytest.mark.parametrize("seed", range(10))
def test_written_intervals_come_back_even_if_they_overlap(tmp_path, seed):
    rng = np.random.default_rng(seed)
    intervals = {
        Interval(f"<{random_text(rng)}>".replace("\r", ""), start / 100, (start + length) / 100)
        for start, length in rng.integers(1, 300, (8, 2)).tolist()
    }
    (tmp_path / "a").write_bytes(format_textgrid({'the "hits"': intervals}))
    tiers = read_textgrid(tmp_path / "a")
    assert tiers[0].name == 'the "hits"'
    assert {interval for tier in tiers for interval in tier.intervals} == intervals


def test_spans_of_one_recording_share_a_grid_with_no_gaps(tmp_path):
    items = [
        Item({"audio": "/a.wav", "end": end}).with_tiers(speech=[Interval("s", end - 2, end - 1)])
        for end in (3, 6)
    ]
    with (tmp_path / "a").open("wb") as stream:
        write_textgrid(items, stream)
    tier = textgrid.TextGrid.fromFile(str(tmp_path / "a"))[0]
    assert [(i.minTime, i.maxTime) for i in tier] == [(0, 1), (1, 2), (2, 4), (4, 5), (5, 6)]
    with pytest.raises(UsageError, match="one recording"):
        write_textgrid([*items, Item({"audio": "/b.wav"})], io.BytesIO())
