"""Posteriograms with known phones planted in noise."""

import numpy as np

from vhtools.formats.items import Item
from vhtools.formats.posteriograms import Posteriogram
from vhtools.phonetics.inventory import PHONE_NUMBERS, PHONES
from vhtools.phonetics.lexicon import pronounce


def plant(phones, lengths, rng):
    logits = rng.normal(0, 0.7, (sum(lengths), len(PHONES)))
    logits[np.arange(len(logits)), np.repeat([PHONE_NUMBERS[p] for p in phones], lengths)] += 9
    probabilities = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    return Posteriogram(probabilities.astype("f4"), PHONES, duration=len(logits) / 100, model="toy")


def say(speech, text=None, language="en", seed=0, stretch=1):
    """An item, and the start and end of each word. In `speech`, _ pauses and /k.a/ is phones."""
    rng = np.random.default_rng(seed)
    phones, lengths, times = ["sil"], [30], []
    for token in [*speech.split(), "_"]:
        if token.startswith("_"):
            own, frames = ["sil"], [50 * len(token)]
        else:
            own = token.strip("/").split(".")
            own = own if "/" in token else pronounce(token, language)[0].pronunciations[0].phones
            frames = (rng.integers(5, 12, len(own)) * stretch).tolist()
            times.append((sum(lengths) / 100, (sum(lengths) + sum(frames)) / 100))
        phones, lengths = [*phones, *own], lengths + frames
    record = {"id": "clip", "text": text or speech.replace("_", ""), "language": language}
    return Item(record, posteriogram=plant(phones, lengths, rng)), times


def random_words(count, seed=0):
    words = (
        "garden window yellow basket morning river table pencil doctor number winter market "
        "silver finger pocket rabbit candle bridge forest kitchen monkey orange purple shadow "
        "travel village whisper captain dragon engine feather guitar hammer island jacket"
    ).split()
    return np.random.default_rng(seed).choice(words, count).tolist()
