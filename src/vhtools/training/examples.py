"""Training examples: speech in other voices and tempos, recorded in other conditions."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vhtools.acoustic.language import NEAR_SPANISH
from vhtools.acoustic.outputs import TRACK_COUNT
from vhtools.augment import channel, sounds
from vhtools.augment.noise import add_noise, power, with_power
from vhtools.augment.sounds import log_uniform
from vhtools.formats.units import FRAME_SAMPLES, SAMPLE_RATE, Samples, to_samples
from vhtools.phonetics.inventory import PHONE_NUMBERS, SILENCE_NUMBER
from vhtools.phonetics.likeness import IS_VOWEL
from vhtools.training.excerpts import (
    NO_LANGUAGE,
    Excerpt,
    change_voice_and_timing,
    compute_offsets,
    concatenate_excerpts,
    delete_consonant,
    draw_uneven_stretches,
    extract_random_span,
    extract_segments,
    insert_pauses,
    label_as_silence,
    make_silence,
    shuffle_phones,
)
from vhtools.training.motor_tasks import add_tremor, repeat_syllables, sustain_vowel
from vhtools.training.utterances import Segments, Utterance

# The lengths of examples. All the examples of a batch have one of them.
_SPEECH_FRAMES = (200, 400, 400, 600, 600, 800, 1000, 1400)
_WORD_FRAMES = (50, 70, 90, 110, 140, 170, 220)
_WORD_BATCH_PROBABILITY = 0.38
_ISOLATED_WORD_PROBABILITY = 0.55  # the other word examples are cut from running speech
_MAX_WORD_ATTEMPTS = 20  # to draw a word that fits the example
# Ranges of tempo, and their probabilities.
_TEMPOS = {(1, 1): 0.33, (0.8, 1.4): 0.24, (0.38, 2.3): 0.21, (1.5, 2.3): 0.13, (0.3, 0.7): 0.09}
_AS_RECORDED = 0.25  # of the examples
_MASS_SAMPLES = 5 * FRAME_SAMPLES  # a phone is counted within this long of its onset
_ONSET_WIDTH = 0.8 * FRAME_SAMPLES
_STOCK, _STOCK_SAMPLES = 24, to_samples(10)  # background sounds of each kind kept for reuse
# "ah" is the usual task, so it is drawn more often.
_SUSTAINED_VOWELS = {"ɑ": 5, "a": 3, "æ": 1, "ɔ": 1, "ɛ": 1, "e": 1, "o": 1, "i": 3, "u": 3}
_REPEATED_CONSONANTS = [PHONE_NUMBERS[phone] for phone in "p t k b d ɡ m l".split()]

# Shares of the training time. Languages that sound like Spanish make up for its scarcity.
_SHARES = {"en": 0.6, "es": 0.15, "near": 0.22, "far": 0.03}


class Targets(NamedTuple):
    """What the network should give at each frame. NaN is unknown."""

    phone: NDArray[np.int64]
    truth: NDArray[np.float32]
    language: NDArray[np.int64]
    tracks: NDArray[np.float32]  # (frames, tracks), as in `Outputs`


class _Span(NamedTuple):
    """The segments `first:end` of an utterance."""

    utterance: Utterance
    first: int
    end: int


class _SpanSampler:
    """Draws spans by weight, with each group of languages at its share."""

    def __init__(self, spans: Sequence[_Span], weights: ArrayLike) -> None:
        self.spans = spans
        groups = np.array([_get_language_group(span.utterance.language) for span in spans])
        scaled = np.array(weights, float)
        for group in set(groups):
            scaled[groups == group] *= _SHARES[group] / scaled[groups == group].sum()
        self.cumulative = np.cumsum(scaled)

    def __len__(self) -> int:
        return len(self.spans)

    def draw(self, rng: np.random.Generator) -> _Span:
        return self.spans[int(np.searchsorted(self.cumulative, rng.random() * self.cumulative[-1]))]


class ExampleMaker:
    """An endless source of batches of examples."""

    def __init__(self, utterances: Sequence[Utterance], languages: Sequence[str]) -> None:
        self.languages = languages
        self.rng = np.random.default_rng(0)
        self.stock: dict[tuple[int, int], Samples] = {}
        self.utterances = _SpanSampler(
            [_Span(each, 0, len(_get_segments(each))) for each in utterances],
            np.sqrt([each.frames for each in utterances]),
        )
        self.isolated_words = _index_isolated_words(utterances)
        self.running_words = _index_running_words(utterances)
        self.vowels = _index_long_vowels(utterances)

    def make_batch(
        self, frame_count: int, rng: np.random.Generator
    ) -> list[tuple[Samples, Targets]]:
        """Examples of one length, with about `frame_count` frames in all."""
        self.rng = rng
        has_words = bool(self.isolated_words or self.running_words)
        is_word_batch = has_words and rng.random() < _WORD_BATCH_PROBABILITY
        frames = int(rng.choice(_WORD_FRAMES if is_word_batch else _SPEECH_FRAMES))
        compose = self._compose_word if is_word_batch else self._compose_speech
        examples = []
        for _ in range(max(1, frame_count // frames)):
            excerpts = compose(frames * FRAME_SAMPLES)
            samples = np.concatenate([each.samples for each in excerpts])[: frames * FRAME_SAMPLES]
            if is_word_batch and rng.random() < 0.7:  # a noise floor instead of digital silence
                samples = add_noise(
                    samples, self._draw_sound(len(samples), [1]), rng.uniform(25, 60)
                )
            if rng.random() >= _AS_RECORDED:
                samples = self._simulate_recording(samples)
            examples.append((samples, _compute_targets(excerpts, frames)))
        return examples

    def _compose_speech(self, sample_count: int) -> list[Excerpt]:
        """Utterances or motor tasks with gaps between them, or else a sound without speech."""
        rng = self.rng
        if rng.random() < 0.05:
            return [label_as_silence(self._draw_sound(sample_count, [0.15, 0.1, 0.15, 0.1, 0.5]))]
        excerpts = [self._draw_gap(sample_count - SAMPLE_RATE)] if rng.random() < 0.5 else []
        sources = (self._draw_utterance, self._draw_sustained_vowel, self._draw_repeated_syllables)
        source = sources[rng.choice(3, p=[0.935, 0.04, 0.025])]
        while (remaining := sample_count - sum(len(each.samples) for each in excerpts)) > 0:
            speech = source(remaining) or self._draw_utterance(remaining)
            level = 10 ** -rng.choice([0.5, 0.5, 0.5, 2.5 * rng.random()])
            excerpts.append(speech._replace(samples=with_power(speech.samples, level)))
            excerpts.append(self._draw_gap(remaining))
        return excerpts

    def _compose_word(self, sample_count: int) -> list[Excerpt]:
        """One word, as in an articulation test, anywhere in `sample_count` samples."""
        rng = self.rng
        if rng.random() < 0.02:
            return [label_as_silence(self._draw_sound(sample_count, [0.2, 0.2, 0.1, 0.4, 0.1]))]
        is_isolated = bool(self.isolated_words) and (
            not self.running_words or rng.random() < _ISOLATED_WORD_PROBABILITY
        )
        for _ in range(_MAX_WORD_ATTEMPTS):
            span = (self.isolated_words if is_isolated else self.running_words).draw(rng)
            segments, speed = (
                _get_segments(span.utterance)[span.first : span.end],
                self._draw_speed(),
            )
            tempo = log_uniform(0.45, 1.3 if is_isolated else 1.0, rng)
            stretches = np.ones(len(segments))
            if rng.random() < (0.45 if is_isolated else 0.8):
                stretches = draw_uneven_stretches(segments, tempo, rng) / tempo
            is_speech = segments["phone"] != SILENCE_NUMBER
            lengths = segments["frames"] * (stretches if np.any(stretches != 1) else 1 / speed)
            if lengths[is_speech].sum() * FRAME_SAMPLES <= sample_count:
                break
        word = change_voice_and_timing(extract_segments(*span), speed, stretches, rng)
        word = word._replace(lengths=np.diff(compute_offsets(word.lengths).round()))
        if rng.random() < 0.08:
            word = delete_consonant(word, rng)
        word = word._replace(
            samples=with_power(word.samples, 0.3), language=self._get_language(span)
        )
        return _position_word(word, sample_count, rng)

    def _draw_utterance(self, sample_count: int) -> Excerpt:
        """An utterance, or about `sample_count` samples of it, in a new voice and tempo."""
        rng, span = self.rng, self.utterances.draw(self.rng)
        slowest, fastest = rng.choice(list(_TEMPOS), p=list(_TEMPOS.values()))
        tempo = log_uniform(slowest, fastest, rng)
        excerpt = extract_random_span(span.utterance, sample_count * tempo, rng)
        if rng.random() < 0.15:
            excerpt = shuffle_phones(excerpt, rng)
        elif len(excerpt.segments) > 1 and rng.random() < (0.4 if tempo < 0.7 else 0.1):
            excerpt = insert_pauses(excerpt, rng)
        stretches: NDArray[np.float64] | float = 1 / tempo
        if tempo != 1 and rng.random() < (0.7 if tempo < 0.7 else 0.4):
            stretches = draw_uneven_stretches(excerpt.segments, tempo, rng) / tempo
        excerpt = change_voice_and_timing(excerpt, self._draw_speed(), stretches, rng)
        if tempo < 0.7 and rng.random() < 0.4:
            excerpt = excerpt._replace(samples=add_tremor(excerpt.samples, rng))
        return excerpt._replace(language=self._get_language(span))

    def _draw_sustained_vowel(self, sample_count: int) -> Excerpt | None:
        if not self.vowels:
            return None
        rng = self.rng
        vowel = extract_segments(*self.vowels.draw(rng))
        vowel = change_voice_and_timing(vowel, self._draw_speed(), 1, rng)
        return sustain_vowel(
            vowel, to_samples(0.4) + int(sample_count * rng.uniform(0.4, 1.1)), rng
        )

    def _draw_repeated_syllables(self, sample_count: int) -> Excerpt | None:
        rng, utterance = self.rng, self.utterances.draw(self.rng).utterance
        segments = _get_segments(utterance)
        is_clear = (segments["truth"] == 1) & (segments["frames"] >= 5)
        is_consonant = is_clear & np.isin(segments["phone"], _REPEATED_CONSONANTS)
        onsets = np.flatnonzero(is_consonant[:-1] & (is_clear & IS_VOWEL[segments["phone"]])[1:])
        if not len(onsets):
            return None
        speed = self._draw_speed()
        syllables = [
            change_voice_and_timing(extract_segments(utterance, first, first + 2), speed, 1, rng)
            for first in rng.choice(onsets, rng.choice([1, 3]))
        ]
        return repeat_syllables(syllables, sample_count, rng)

    def _draw_speed(self) -> float:
        """A factor for pitch and formants. The highest turn a woman's voice into a child's."""
        rng = self.rng
        return float(rng.choice([1, log_uniform(0.85, 1.18, rng), log_uniform(0.8, 1.45, rng)]))

    def _get_language(self, span: _Span) -> int:
        return self.languages.index(span.utterance.language)

    def _draw_gap(self, max_length: int) -> Excerpt:
        rng = self.rng
        length = int(rng.random() * rng.choice([0, 0, 0.5 * SAMPLE_RATE, SAMPLE_RATE, max_length]))
        if length < FRAME_SAMPLES or rng.random() < 0.7:
            return make_silence(length)
        sound = self._draw_sound(length, [0.2, 0.1, 0.1, 0.35, 0.25])
        return label_as_silence(with_power(sound, 10 ** -rng.uniform(0.3, 4)))

    def _draw_sound(self, length: int, chances: Sequence[float]) -> Samples:
        """A stretch of one of `sounds.SOUNDS`. They are slow to make, so most come from stock."""
        rng = self.rng
        kind = rng.choice(len(chances), p=chances)
        key = (int(kind), int(rng.integers(_STOCK)))
        if key not in self.stock or rng.random() < 0.1:
            self.stock[key] = with_power(sounds.SOUNDS[kind](_STOCK_SAMPLES, rng), 1)
        return np.resize(np.roll(self.stock[key], rng.integers(_STOCK_SAMPLES)), length)

    def _simulate_recording(self, samples: Samples) -> Samples:
        """Through a random room, background and recorder."""
        rng = self.rng
        unpadded = samples != 0
        if rng.random() < 0.2:
            samples = channel.reverberate(samples, rng.uniform(0.1, 0.9), rng.uniform(-2, 15), rng)
        if rng.random() < 0.4:
            samples = sounds.random_colour(samples, 5, rng)
        if rng.random() < 0.55 and power(samples):
            noise = self._draw_sound(len(samples), [0.6, 0.12, 0.06, 0.1, 0.12])
            samples = add_noise(
                samples, noise, rng.choice([rng.uniform(2, 20), rng.uniform(15, 45)])
            )
        if rng.random() < 0.06:
            samples = channel.clip(samples, rng.uniform(3, 26))
        if rng.random() < 0.18:
            high = rng.choice([3400, rng.uniform(3300, 4000), rng.uniform(3500, 7000)])
            samples = channel.band_pass(samples, rng.choice([1, rng.uniform(100, 350)]), high)
        if rng.random() < 0.06:
            samples = channel.quantise(samples, int(rng.integers(6, 11)))
        return samples * unpadded if rng.random() < 0.15 else samples


def _get_language_group(language: str) -> str:
    return language if language in _SHARES else "near" if language in NEAR_SPANISH else "far"


def _get_segments(utterance: Utterance) -> Segments:
    assert utterance.segments is not None
    return utterance.segments


def _index_isolated_words(utterances: Sequence[Utterance]) -> _SpanSampler:
    """Recordings of one word. A word that many of them say, such as a digit, weighs less."""
    recordings = [
        each
        for each in utterances
        if len(each.words) == 1 and not np.isnan(_get_segments(each)["phone_mass"]).any()
    ]
    counts = Counter(each.words[0].text.lower() for each in recordings)
    return _SpanSampler(
        [_Span(each, 0, len(_get_segments(each))) for each in recordings],
        [counts[each.words[0].text.lower()] ** -0.5 for each in recordings],
    )


def _index_running_words(utterances: Sequence[Utterance]) -> _SpanSampler:
    """Words of running speech. Slow ones weigh more, since they resemble citation forms."""
    spans, weights = [], []
    for utterance in (each for each in utterances if len(each.words) > 1):
        segments = _get_segments(utterance)
        firsts, lasts = (
            np.flatnonzero(segments[edge] == 1) for edge in ("word_initial", "word_final")
        )
        for first, end in zip(firsts.tolist(), (lasts + 1).tolist(), strict=True):
            word = segments[first:end]
            if (
                len(word) >= 2
                and word["frames"].sum() >= 20
                and not np.isnan(word["phone_mass"][0])
            ):
                spans.append(_Span(utterance, first, end))
                weights.append(min(word["frames"].mean(), 16) ** 2)
    return _SpanSampler(spans, weights)


def _index_long_vowels(utterances: Sequence[Utterance]) -> _SpanSampler:
    """Monophthongs that last long enough to have a steady nucleus."""
    vowel_weights = np.zeros(len(PHONE_NUMBERS))
    vowel_weights[[PHONE_NUMBERS[vowel] for vowel in _SUSTAINED_VOWELS]] = [
        *_SUSTAINED_VOWELS.values()
    ]
    spans, weights = [], []
    for utterance in utterances:
        segments = _get_segments(utterance)
        is_long = (segments["frames"] >= 13) & (segments["truth"] == 1)
        for index in np.flatnonzero(is_long & (vowel_weights[segments["phone"]] > 0)).tolist():
            spans.append(_Span(utterance, index, index + 1))
            weights.append(vowel_weights[segments["phone"][index]])
    return _SpanSampler(spans, weights)


def _position_word(word: Excerpt, sample_count: int, rng: np.random.Generator) -> list[Excerpt]:
    """Crop or pad the silence around `word`, so that it starts anywhere that it fits."""
    silences = word.lengths * (word.segments["phone"] == SILENCE_NUMBER)
    slack = max(sample_count - (len(word.samples) - silences[0] - silences[-1]), 0)
    onset = int(slack * rng.choice([rng.random(), rng.random() ** 3]))
    cropped = max(int(silences[0]) - onset, 0)
    lengths = word.lengths.copy()
    lengths[0] -= cropped
    word = word._replace(samples=word.samples[cropped:], lengths=lengths)
    return [make_silence(onset - int(silences[0])), word, make_silence(sample_count)]


def _compute_targets(excerpts: Sequence[Excerpt], frames: int) -> Targets:
    _, segments, lengths, _ = concatenate_excerpts(excerpts)
    languages = np.repeat(
        [each.language for each in excerpts], [len(each.lengths) for each in excerpts]
    )
    edges = compute_offsets(lengths)
    borders = np.arange(frames + 1) * FRAME_SAMPLES
    centres = borders[:-1] + FRAME_SAMPLES / 2
    here = np.searchsorted(edges[:-1], centres, "right") - 1
    speech = segments["phone"] != SILENCE_NUMBER

    tracks = np.empty((frames, TRACK_COUNT), np.float32)
    knots = np.stack([edges[:-1], edges[:-1] + np.minimum(lengths, _MASS_SAMPLES)], 1).ravel()
    for column, name in enumerate(("phone_mass", "syllable_mass")):
        counted = compute_offsets(np.nan_to_num(segments[name])).repeat(2)[1:-1]
        tracks[:, column] = np.diff(np.interp(borders, knots, counted))
    # An onset at a frame's start, silence after speech included.
    onsets = edges[:-1][speech | np.append(False, speech[:-1])]
    distances = np.abs(borders[:-1, None] - onsets).min(axis=1, initial=np.inf)
    tracks[:, 2] = np.exp(-0.5 * (distances / _ONSET_WIDTH) ** 2)
    tracks[:, 3], tracks[:, 4] = segments["word_initial"][here], segments["word_final"][here]
    tracks[np.isnan(segments["phone_mass"][here])] = np.nan
    return Targets(
        segments["phone"][here].astype(np.int64),
        segments["truth"][here],
        np.where(speech, languages, NO_LANGUAGE)[here],
        tracks,
    )
