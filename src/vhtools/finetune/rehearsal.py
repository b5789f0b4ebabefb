"""The guard against forgetting: typical speech, made up on the spot, with the model's own answers.

Whisper invents sentences when it listens to noise. espeak-ng reads them aloud in many voices and
rooms, and the untuned model's probabilities for each token become the targets. The tuned model is
then free to change on the user's speakers, and held in place elsewhere: on other words, on long
audio, on timestamps and prompts, and on sounds that are not speech.
"""

import logging
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import soxr
import torch

from vhtools.asr.checkpoint import Checkpoint
from vhtools.asr.features import ABSENT, WINDOW, log_mel
from vhtools.asr.network import load_whisper
from vhtools.asr.torch_engine import TorchEngine
from vhtools.augment import channel, noise, sounds
from vhtools.errors import InputError
from vhtools.finetune.corpus import Clip
from vhtools.finetune.lessons import Lesson, as_taught_by, lesson, plain_sequence, timed_sequence
from vhtools.formats.units import SAMPLE_RATE, Interval, Samples, to_samples
from vhtools.phonetics.espeak import espeak_speech

_LESSONS = (12, 1500)  # the fewest and the most that are made
_NOISE_EVERY, _LONG_EVERY, _TIMED_EVERY, _PROMPTED_EVERY = 23, 12, 4, 7  # lessons
_SENTENCE_TOKENS = (8, 24)
_SENTENCES_AT_ONCE = 64
_COMMON_TOKENS = 400  # the likeliest, from which each is drawn
_REPEAT_PENALTY = 3.0
_VOICES = {"en": ("en-us", "en-us", "en"), "es": ("es", "es-419"), "zh": ("cmn",), "no": ("nb",)}
_VARIANTS = (*(f"m{n}" for n in range(1, 8)), *(f"f{n}" for n in range(1, 6)), "klatt", "klatt2")

logger = logging.getLogger(__name__)


def rehearsal(
    count: int,
    languages: Sequence[str],
    typical: Sequence[Clip],
    checkpoint: Checkpoint,
    device: str,
    seed: int,
) -> list[Lesson]:
    """About `count` lessons, in the proportions of `languages`, and one for each `typical`."""
    teacher, rng = load_whisper(checkpoint).to(device), np.random.default_rng(seed)
    count = sorted([count, *_LESSONS])[1]
    lessons = [lesson(c.mel, plain_sequence(c.text, str(c.language), checkpoint)) for c in typical]
    for language, rows in sorted(Counter(languages).items()):
        author = _Author(TorchEngine(teacher), checkpoint, language, rng)
        for number in range(1, round(count * rows / len(languages)) + 1):
            logger.info(
                "preparing the guard", extra={"progress": (len(lessons) - len(typical), count)}
            )
            lessons.append(author.lesson(number))
    return as_taught_by(teacher, lessons)


class _Author:
    def __init__(
        self, engine: TorchEngine, checkpoint: Checkpoint, language: str, rng: np.random.Generator
    ) -> None:
        self.engine, self.checkpoint, self.rng = engine, checkpoint, rng
        try:
            espeak_speech("a", _VOICES.get(language, [language])[0], 175, 50)
        except InputError:
            logger.warning("espeak-ng does not speak %r, so the guard rehearses English", language)
            language = "en"
        self.language = language
        self._sentences: list[str] = []
        pieces = checkpoint.tokenizer.decode_batch([[token] for token in range(checkpoint.end)])
        is_plain = re.compile(
            r" ?[^\W\d_]+|'[a-z]+|[,.?]" if language != "en" else r" ?[A-Za-z]+|'[a-z]+|[,.?]"
        )
        self._mask = torch.full(
            [checkpoint.config["vocab_size"]], ABSENT, device=engine.network.device
        )
        self._mask[[token for token, piece in enumerate(pieces) if is_plain.fullmatch(piece)]] = 0
        # The vocabulary is sorted by frequency, and its first part is English.
        self._words = [
            token for token in range(1000, 20_000) if re.fullmatch(" [a-z]{4,}", pieces[token])
        ]

    def lesson(self, number: int) -> Lesson:
        checkpoint, rng = self.checkpoint, self.rng
        if number % _NOISE_EVERY == 0:
            sound = sounds.SOUNDS[rng.integers(len(sounds.SOUNDS))](
                to_samples(rng.uniform(1, 8)), rng
            )
            samples, texts = noise.with_power(sound, 10 ** rng.uniform(-7, -2)), list[Interval]()
        else:
            samples, texts = self._speech(
                int(rng.integers(3, 8)) if number % _LONG_EVERY == 0 else 1
            )
        if number % _TIMED_EVERY == 0 and rng.random() < 0.7:
            sequence = timed_sequence(texts, self.language, checkpoint)
        else:
            sequence = plain_sequence(
                " ".join(each.label for each in texts), self.language, checkpoint
            )
        if number % _PROMPTED_EVERY == 0:
            sequence = [checkpoint.previous, *checkpoint.encode(self._sentence()), *sequence]
        return lesson(
            log_mel(samples, checkpoint.bands).astype(np.float16), sequence[: checkpoint.context]
        )

    def _speech(self, sentences: int) -> tuple[Samples, list[Interval]]:
        """One voice in one room."""
        rng = self.rng
        voice = f"{rng.choice(_VOICES.get(self.language, [self.language]))}+{rng.choice(_VARIANTS)}"
        speed, pitch, size = (
            int(rng.integers(140, 200)),
            int(rng.integers(30, 70)),
            rng.uniform(0.92, 1.1),
        )
        samples, texts = np.zeros(to_samples(rng.uniform(0.05, 0.5)), np.float32), list[Interval]()
        for text in (self._sentence() for _ in range(sentences)):
            spoken, rate = espeak_speech(text, voice, speed, pitch)
            sound = soxr.resample(
                np.frombuffer(spoken, np.int16).astype(np.float32), rate * size, SAMPLE_RATE
            )
            if (end := (len(samples) + len(sound)) / SAMPLE_RATE) > WINDOW - 1:
                break
            texts.append(Interval(text, len(samples) / SAMPLE_RATE if texts else 0, end))
            samples = np.concatenate(
                [samples, sound, np.zeros(to_samples(rng.uniform(0.1, 0.6)), np.float32)]
            )
        if rng.random() < 0.6:
            samples = channel.reverberate(samples, rng.uniform(0.1, 0.5), rng.uniform(3, 18), rng)
        samples = sounds.random_colour(samples, 4, rng)
        samples = noise.add_noise(
            samples, sounds.steady_noise(len(samples), rng), rng.uniform(20, 50)
        )
        return noise.with_power(samples, 10 ** rng.uniform(-3.2, -1.8)), texts

    def _sentence(self) -> str:
        self._sentences = self._sentences or self._invent()
        return self._sentences.pop()

    def _invent(self) -> list[str]:
        checkpoint, engine, rng = self.checkpoint, self.engine, self.rng
        hiss = 0.05 * rng.standard_normal(to_samples(10), np.float32)
        memory = engine.encode([log_mel(hiss, checkpoint.bands)], 32)
        given = np.tile(
            [checkpoint.start, *checkpoint.task(self.language)], (_SENTENCES_AT_ONCE, 1)
        )
        written = np.zeros((_SENTENCES_AT_ONCE, 0), np.int64)
        past: Sequence[torch.Tensor] = ()
        for place in range(_SENTENCE_TOKENS[1]):
            hidden, _, past = engine.decode(given, memory, past)
            best = (engine.network.logits(hidden[:, -1]) + self._mask).topk(_COMMON_TOKENS)
            scores, tokens = (each.cpu().numpy() for each in best)
            scores = scores - _REPEAT_PENALTY * (tokens[:, :, None] == written[:, None]).any(axis=2)
            drawn = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
            given = np.take_along_axis(tokens, drawn[:, None], axis=1)
            if place == 1 and self.language == "en":  # a topic
                given = rng.choice(self._words, given.shape)
            written = np.concatenate([written, given], axis=1)
        texts = (
            checkpoint.decode(row[: rng.integers(*_SENTENCE_TOKENS)].tolist()).strip(" ,.?")
            for row in written
        )
        return [f"{text[:1].upper()}{text[1:]}." for text in texts]
