"""Applying a recipe: what it does to the samples, and to times."""

import functools
import io
import wave
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from vhtools.augment.options import Effect, Recipe
from vhtools.errors import InputError
from vhtools.formats.audio import read_audio
from vhtools.formats.items import AudioSource
from vhtools.formats.units import Samples, Seconds, to_samples

_CEILING = 0.99  # of full scale
_QUIET = 1e-3  # noise of a lower amplitude would be measurably changed by rounding to 16 bits
_EXCERPT_TRIES = 20


@dataclass(frozen=True)
class Sound:
    """A time t of the original recording is t * stretch + shift in these samples."""

    samples: Samples
    rate: int
    stretch: float = 1.0
    shift: Seconds = 0.0
    gain: float = 1.0
    """Below 1 if the samples were scaled down so as not to clip."""
    is_delicate: bool = False
    """16 bits are too few for it."""

    @property
    def duration(self) -> Seconds:
        return len(self.samples) / self.rate

    def time(self, original: Seconds) -> Seconds:
        return round(min(max(original * self.stretch + self.shift, 0), self.duration), 6)

    def wav(self) -> bytes:
        bits = 24 if self.is_delicate else 16
        steps = np.rint(self.samples * np.float32(2 ** (bits - 1)))
        if self.is_delicate:
            frames = steps.astype(np.int32).view(np.uint8).reshape(-1, 4)[:, :3].tobytes()
        else:
            frames = steps.astype(np.int16).tobytes()
        with wave.open(file := io.BytesIO(), "wb") as writer:
            writer.setparams((1, bits // 8, self.rate, len(steps), "NONE", ""))
            writer.writeframes(frames)
        return file.getvalue()


def apply(
    recipe: Recipe, sound: Sound, noise_files: Sequence[Path], rng: np.random.Generator
) -> Sound:
    for effect in recipe:
        if effect.name in ("white", "pink", "noise"):
            sound = _with_noise(effect, sound, noise_files, rng)
        elif effect.name == "pad":
            count = to_samples(effect.amount, sound.rate)
            samples, shift = np.pad(sound.samples, count), sound.shift + count / sound.rate
            sound = replace(sound, samples=samples, shift=shift)
        else:
            sound = _retimed(effect, sound)
    peak = float(max(sound.samples.max(initial=0), -sound.samples.min(initial=0)))
    gain = _CEILING / peak if peak > _CEILING else 1.0
    is_delicate = sound.is_delicate or peak < 10 * _QUIET
    samples = sound.samples * np.float32(gain) if gain < 1 else sound.samples
    return replace(sound, samples=samples, gain=gain, is_delicate=is_delicate)


def _retimed(effect: Effect, sound: Sound) -> Sound:
    from vhtools.augment import timing

    name, amount = effect
    if len(sound.samples) < sound.rate / 100:
        raise InputError(f"shorter than 10 ms, too short to change its {name}")
    if name == "pitch":
        return replace(sound, samples=timing.shift_pitch(sound.samples, amount, sound.rate))
    if name == "speed":
        samples = timing.change_speed(sound.samples, amount)
    else:
        samples = timing.change_tempo(sound.samples, amount, sound.rate)
    return replace(
        sound, samples=samples, stretch=sound.stretch / amount, shift=sound.shift / amount
    )


def _with_noise(
    effect: Effect, sound: Sound, files: Sequence[Path], rng: np.random.Generator
) -> Sound:
    from vhtools.augment.noise import PINK, add_noise, coloured_noise, power

    length, level = len(sound.samples), power(sound.samples)
    if level < 1e-14:
        raise InputError("the audio is silent, so noise can have no ratio to it")
    if effect.name == "white":
        noise = rng.standard_normal(length, np.float32)
    elif effect.name == "pink":
        noise = coloured_noise(length, PINK, rng, sound.rate)
    else:
        noise = _excerpt(files, length, sound.rate, rng)
    is_delicate = sound.is_delicate or level / 10 ** (effect.amount / 10) < (_QUIET / 5) ** 2
    return replace(
        sound, samples=add_noise(sound.samples, noise, effect.amount), is_delicate=is_delicate
    )


def _excerpt(files: Sequence[Path], length: int, rate: int, rng: np.random.Generator) -> Samples:
    """A random stretch of a random file, which is looped if it is too short."""
    for _ in range(_EXCERPT_TRIES):
        noise = _read_noise(files[int(rng.integers(len(files)))], rate)
        start = rng.integers(len(noise) - length + 1 if len(noise) >= length else len(noise))
        excerpt = noise.take(np.arange(start, start + length), mode="wrap")
        if excerpt.std() > 1e-6:
            return excerpt
    raise InputError("the noise files are silent")


@functools.lru_cache(maxsize=16)
def _read_noise(path: Path, rate: int) -> Samples:
    try:
        return read_audio(AudioSource(path), rate)
    except InputError as error:
        raise InputError(f"the noise {path}: {error}") from error
