"""Whisper on log-mel spectrograms of up to 30 s.

Working from spectrograms lets a caller mask stretches or bands first, with `features.silence`.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from vhtools.acoustic.devices import Portion
from vhtools.asr.checkpoint import Checkpoint
from vhtools.asr.engine import Engine, Floats, Memory, open_engine
from vhtools.asr.features import STRIDE, Mel, layout, log_mel
from vhtools.asr.options import AsrOptions
from vhtools.asr.search import Hypothesis, search
from vhtools.errors import UsageError
from vhtools.formats.units import Samples

_SECOND_BEAM = 5
_LONGEST_PROMPT = 200  # tokens; the rest of the decoder's 448 are for the transcript
# Pairs of a least no-speech probability and a highest mean log-probability that mean "no speech".
_NOT_SPEECH = ((0.4, -2.0), (0.5, -0.85), (0.7, -0.45))


@dataclass(frozen=True)
class Recognition:
    language: str
    no_speech: float
    """The model's probability that nobody speaks."""
    best: Hypothesis
    text: str
    redecoded: bool = False
    """The first attempt looped."""

    @property
    def is_speech(self) -> bool:
        return any(map(str.isalnum, self.text)) and not any(
            self.no_speech > probability and self.best.mean_log_probability < confidence
            for probability, confidence in _NOT_SPEECH
        )


class Recogniser:
    """Its methods take any number of clips, batch them, and may be called from several threads."""

    def __init__(self, options: AsrOptions, engine: Engine | None = None) -> None:
        self.options, self.checkpoint = options, Checkpoint(options.model)
        prompt = self.checkpoint.encode(options.prompt or "")
        if len(prompt) > _LONGEST_PROMPT:
            raise UsageError(f"--prompt has {len(prompt)} tokens; the limit is {_LONGEST_PROMPT}")
        self._prompt = [self.checkpoint.previous, *prompt] if prompt else []
        self._stride = 1 if options.full_window else STRIDE
        self._no_mask = np.zeros(self.checkpoint.config["vocab_size"], np.float32)
        self.engine = engine or open_engine(self.checkpoint, options.device, options.threads)
        self._positions = Portion(self.engine.batch_positions)

    def features(self, samples: Samples) -> Mel:
        return log_mel(samples, self.checkpoint.bands)

    def batch_size(self, mels: Sequence[Mel]) -> int:
        """How many of the first clips make a batch."""
        widest = 0
        for count, mel in enumerate(mels):
            widest = max(widest, len(layout(mel.shape[1], self._stride)[0]))
            if count and widest * (count + 1) > self._positions.size:
                return count
        return len(mels)

    def recognise(self, mels: Sequence[Mel], languages: Sequence[str | None]) -> list[Recognition]:
        """Transcribe each clip. A language of None is detected."""

        def of_batch(rows: slice) -> Iterator[Recognition]:
            found = self._recognise(
                mels[rows], languages[rows], self._stride, self.options.beam, self._prompt
            )
            for mel, first in zip(mels[rows], found, strict=True):
                yield self._again(mel, first) if first.best.looped else first

        return self._batched(of_batch, mels)

    def detect_language(self, mels: Sequence[Mel]) -> str:
        """The one language of several clips. Those that seem to hold no speech count for less."""
        no_speech, evidence, _ = self._start(self.engine.encode(mels, STRIDE), [])
        return list(self.checkpoint.languages)[int(((1 - no_speech) @ evidence).argmax())]

    def log_likelihoods(self, mels: Sequence[Mel], language: str, tokens: Sequence[int]) -> Floats:
        """(clips, tokens + 1): the log-probability of each token, and of the end, in each clip."""
        start = [*self._prompt, self.checkpoint.start, *self.checkpoint.task(language)]
        wanted = np.array([*tokens, self.checkpoint.end])[:, None]

        def of_batch(rows: slice) -> Iterator[Floats]:
            memory = self.engine.encode(mels[rows], self._stride)
            given = np.tile([*start, *tokens], (len(memory.bias), 1))
            for hidden in self.engine.decode(given, memory)[0]:
                yield self.engine.predict(hidden[len(start) - 1 :], self._no_mask, wanted)[2][:, 0]

        return np.stack(self._batched(of_batch, mels))

    def _batched[Result](
        self, of_batch: Callable[[slice], Iterator[Result]], mels: Sequence[Mel]
    ) -> list[Result]:
        def of_all() -> list[Result]:
            batches, first = [], 0
            while first < len(mels):
                batches.append(slice(first, first := first + self.batch_size(mels[first:])))
            if len(batches) < 2 or self.engine.workers < 2:
                return [result for rows in batches for result in of_batch(rows)]
            with ThreadPoolExecutor(self.engine.workers) as pool:
                done = pool.map(lambda rows: list(of_batch(rows)), batches)
                return [result for results in done for result in results]

        return self._positions.fitted(of_all)

    def _start(self, memory: Memory, prompt: list[int]) -> tuple[Floats, Floats, Sequence[Any]]:
        """The probabilities of no speech and of each language, and the decoder's past."""
        checkpoint, clips = self.checkpoint, len(memory.bias)
        given = np.tile([*prompt, checkpoint.start], (clips, 1))
        hidden, _, past = self.engine.decode(given, memory)
        asked = np.tile([checkpoint.no_speech, *checkpoint.languages.values()], (clips, 1))
        probabilities = np.exp(self.engine.predict(hidden[:, -1], self._no_mask, asked)[2])
        return probabilities[:, 0], probabilities[:, 1:], past

    def _recognise(
        self,
        mels: Sequence[Mel],
        languages: Sequence[str | None],
        stride: int,
        width: int,
        prompt: list[int],
    ) -> list[Recognition]:
        checkpoint, memory = self.checkpoint, self.engine.encode(mels, stride)
        no_speech, evidence, past = self._start(memory, [])
        if prompt:  # It comes second, since it would sway both judgements.
            past = self._start(memory, prompt)[2]
        names = list(checkpoint.languages)
        chosen = [
            language or (names[row.argmax()] if names else "en")
            for language, row in zip(languages, evidence, strict=True)
        ]
        tasks = np.array([checkpoint.task(language) for language in chosen])
        positions = [(mel.shape[1] + 1) // 2 for mel in mels]
        found = search(self.engine, checkpoint, memory, past, tasks, positions, width)
        return [
            Recognition(language, float(silent), best, checkpoint.decode(best.tokens).strip())
            for language, silent, best in zip(chosen, no_speech, found, strict=True)
        ]

    def _again(self, mel: Mel, first: Recognition) -> Recognition:
        """A wider search, with all the padding and no prompt, in which a text with no loop wins."""
        (second,) = self._recognise(
            [mel], [first.language], 1, max(self.options.beam, _SECOND_BEAM), []
        )
        return Recognition(second.language, second.no_speech, second.best, second.text, True)
