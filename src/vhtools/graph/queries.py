"""From what a user searches for to phone strings."""

import heapq
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vhtools.errors import InputError, UsageError
from vhtools.formats.lists import read_list
from vhtools.graph.search import Numbers, Tree, build_tree, pack
from vhtools.phonetics.inventory import SILENCE
from vhtools.phonetics.lexicon import Lexicon, lexicon_key, parse_pronunciation, pronounce

MOST_QUERIES, MOST_PHONES = 100_000, 200
_MOST_STRINGS = 256  # of one phrase; those with the fewest unusual pronunciations are kept


@dataclass(frozen=True)
class Queries:
    """Each of `tree`'s strings stands for one or more queries, whose numbers are in `owners`."""

    texts: Sequence[str]
    strings: list[bytes]
    tree: Tree
    owners: Numbers
    offsets: Numbers  # string i has `owners[offsets[i] : offsets[i + 1]]`
    spellings: list[list[bytes]]  # for each query


def read_words(path: Path) -> list[str]:
    """A word or phrase on each line, or in the first column of a table."""
    is_table = path.suffix.lower() in (".csv", ".tsv", ".xlsx")
    try:
        rows = read_list(path, lambda cells: is_table or len(cells) > 1, "\t;" + "," * is_table)
        words = [cells[0] for _, cells in rows if cells and cells[0]]
    except InputError as error:
        raise UsageError(str(error)) from error
    if not words:
        raise UsageError(f"{path} has no words")
    if len(rows) == 1 and max(words[0].count(","), len(rows[0][1]) - 1) >= 2:
        raise UsageError(f"{path} has all its words on one line; give each a line of its own")
    if len(rows[0][1]) > 1 and 2 * sum(map(str.isdecimal, words)) >= len(words):
        raise UsageError(f"{path} starts with a column of numbers; head the right one `word`")
    return words


def unique(texts: Sequence[str]) -> list[str]:
    """Without repeats, in any letter case or spacing."""
    if len(texts) > MOST_QUERIES:
        raise UsageError(f"more than the limit of {MOST_QUERIES} queries")
    seen: dict[str, str] = {}
    for text in texts:
        seen.setdefault(" ".join(lexicon_key(text).split()), " ".join(text.split()))
    return list(seen.values())


def text_strings(text: str, language: str, lexicon: Lexicon) -> list[bytes]:
    """Every pronunciation. A silence, which costs nothing to leave out, lies between words."""
    _check_length(text, len(text) // 4)
    ways: list[tuple[int, tuple[str, ...]]] = [(0, ())]
    for word in pronounce(text, language, lexicon):
        longer = (
            (unusual + (number > 0), (*phones, *[SILENCE][: len(phones)], *each.phones))
            for (unusual, phones), (number, each) in itertools.product(
                ways, enumerate(word.pronunciations)
            )
        )
        ways = heapq.nsmallest(_MOST_STRINGS, longer)
    _check_length(text, len(ways[0][1]))
    return list(dict.fromkeys(pack(phones) for _, phones in ways if phones))


def phone_strings(text: str) -> list[bytes]:
    phones = [phone for word in parse_pronunciation(text) for phone in (SILENCE, *word.phones)][1:]
    _check_length(text, len(phones))
    return [pack(phones)] if phones else []


def compile_queries(texts: Sequence[str], spellings: list[list[bytes]]) -> Queries:
    pairs = sorted((string, query) for query, own in enumerate(spellings) for string in own)
    sizes = {string: len(list(own)) for string, own in itertools.groupby(each for each, _ in pairs)}
    owners = np.array([query for _, query in pairs], np.int64)
    offsets = np.cumsum([0, *sizes.values()])
    return Queries(texts, list(sizes), build_tree(list(sizes)), owners, offsets, spellings)


def _check_length(text: str, phones: int) -> None:
    if phones > MOST_PHONES:
        raise InputError(f"{text[:40]!r}... is longer than the limit of {MOST_PHONES} phones")
