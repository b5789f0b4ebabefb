"""A clip as Whisper hears it whole, which masked copies are compared with."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from vhtools.asr.activity import is_active
from vhtools.asr.features import WINDOW, Mel
from vhtools.asr.recogniser import Recogniser, Recognition
from vhtools.asr.search import Hypothesis
from vhtools.errors import InputError
from vhtools.formats.audio import read_at_most
from vhtools.formats.items import Item, given_language
from vhtools.formats.units import Samples, Seconds
from vhtools.scoring.normalise import normalise

_AT_ONCE = 128  # masked copies in memory


@dataclass(frozen=True)
class Clip:
    item: Item
    samples: Samples
    start: Seconds
    mel: Mel
    heard: Recognition
    transcript: str
    """Empty without speech."""

    def normal(self, text: str) -> str:
        return normalise(text, language=self.heard.language)

    def transcribe(self, copies: Iterable[Mel], recogniser: Recogniser) -> list[str]:
        """The normalised transcript of each copy."""
        language = self.heard.language
        found = in_batches(lambda mels: recogniser.recognise(mels, [language] * len(mels)), copies)
        return [self.normal(each.text) if each.is_speech else "" for each in found]

    def described(self) -> Item:
        item = self.item.with_detected_language(self.heard.language if self.transcript else None)
        return item.add(transcript=self.transcript)


def hear_clip(item: Item, recogniser: Recogniser) -> Clip:
    refusal = InputError(f"longer than the limit of {WINDOW:g} s; give a start and an end")
    samples = read_at_most(item.required_audio, WINDOW, refusal)
    mel = recogniser.features(samples)
    language = recogniser.checkpoint.language_of(given_language(item.record))
    heard = Recognition(language or "en", 1.0, Hypothesis(), "")
    if is_active(mel):
        (heard,) = recogniser.recognise([mel], [language])
    return Clip(
        item, samples, item.required_audio.start, mel, heard, heard.text if heard.is_speech else ""
    )


def in_batches[Result](
    function: Callable[[Sequence[Mel]], Iterable[Result]], copies: Iterable[Mel]
) -> list[Result]:
    remaining, results = iter(copies), list[Result]()
    while batch := list(islice(remaining, _AT_ONCE)):
        results.extend(function(batch))
    return results
