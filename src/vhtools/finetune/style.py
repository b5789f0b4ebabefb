"""Giving transcripts Whisper's own case and punctuation, so that training does not unteach them."""

import re
from collections.abc import Sequence

import jiwer

from vhtools.scoring.normalise import normalise

_WORD = re.compile(r"(\W*)(.*?)(\W*)", re.DOTALL)
_MARK = re.compile(r"[.,;:?!]")
_SENTENCE_END = re.compile(r"[.?!…]\W*$")


def without_marks(text: str) -> str:
    """The words inside `<...>` and after `#` were spoken; the marks were not."""
    return " ".join(re.sub(r"[<>#]", " ", text).split())


def lacks_style(text: str) -> bool:
    """Whether the text is in one case or unpunctuated. A script without case is left alone."""
    return text.isupper() or text.islower() or (text != text.lower() and not _MARK.search(text))


def restyled(text: str, heard: str, language: str) -> str:
    """The words of `text`, with the capitals and punctuation of the model's attempt `heard`."""
    text = re.sub(rf"\s+(?={_MARK.pattern})", "", text.lower() if text.isupper() else text)
    words, models, is_punctuated = text.split(), heard.split(), bool(_MARK.search(text))
    for own, other in _matches(words, models):
        (before, word, after), model = _parts(words[own]), _parts(models[other])
        opens = other == 0 or _SENTENCE_END.search(models[other - 1])
        if model[1].lower() == word and not opens and not heard.isupper():
            word = model[1]
        if not is_punctuated and (own + 1 == len(words) or other + 1 < len(models)):
            before += re.sub("[^¿¡]", "", model[0])
            after += re.sub("[^.,;:?!]", "", model[2])[:1]
        words[own] = before + word + after
    if words and not _SENTENCE_END.search(words[-1]):
        words[-1] = words[-1].rstrip(",;:") + ("?" if heard.endswith("?") else ".")
    for place, word in enumerate(words):
        is_pronoun = language == "en" and re.match(r"i\b(?!-)", word)
        if is_pronoun or place == 0 or _SENTENCE_END.search(words[place - 1]):
            words[place] = re.sub(r"\w", lambda letter: letter[0].upper(), word, count=1)
    return " ".join(words)


def _parts(word: str) -> Sequence[str]:
    match = _WORD.fullmatch(word)
    assert match is not None
    return match.groups()


def _matches(words: Sequence[str], models: Sequence[str]) -> list[tuple[int, int]]:
    own, other = (
        " ".join(normalise(word, "paper").replace(" ", "") or "_" for word in each)
        for each in (words, models)
    )
    return [
        (chunk.ref_start_idx + step, chunk.hyp_start_idx + step)
        for chunk in jiwer.process_words(own, other).alignments[0]
        if chunk.type == "equal"
        for step in range(chunk.ref_end_idx - chunk.ref_start_idx)
    ]
