"""The options of a search, which `vh spot` and `vh score spot` share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from vhtools.cli.options import GraphModel, Lexicon
from vhtools.graph.options import SpotOptions


@dataclass(frozen=True)
class Search:
    word: Annotated[
        list[str] | None,
        Option("--word", "-w", metavar="TEXT", help="A word or a phrase. May be repeated."),
    ] = None
    words: Annotated[
        Path | None,
        Option(metavar="FILE", help="A word or phrase on each line, or in a table's first column."),
    ] = None
    threshold: Annotated[
        float, Option(metavar="SCORE", help="The least score of a hit, from 0 to 1.")
    ] = SpotOptions.threshold
    partial: Annotated[
        bool, Option("--partial", help='Find parts of words too, as "form" in "information".')
    ] = SpotOptions.partial
    n_best: Annotated[
        int,
        Option(
            metavar="N",
            min=0,
            help="Drop a hit that is never among the N best words of the vocabulary. 0 drops none.",
        ),
    ] = SpotOptions.n_best
    vocabulary: Annotated[
        Path | None, Option(metavar="FILE", help="More words to compete with the queries.")
    ] = None
    lexicon: Lexicon = None
    model: GraphModel = None

    def options(self, phones: Sequence[str] = ()) -> SpotOptions:
        from vhtools.graph.queries import read_words

        words = [*(self.word or ()), *(read_words(self.words) if self.words else ())]
        files = (self.lexicon, self.vocabulary, self.model)
        return SpotOptions(words, phones, self.threshold, self.partial, self.n_best, *files)

    def files(self) -> list[Path]:
        return [path for path in (self.words, self.vocabulary, self.lexicon, self.model) if path]
