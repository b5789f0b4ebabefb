"""transformers' `generate` on each masked copy: `generate_peer.py MODEL MASKS MANIFEST`."""

import json
import sys
from pathlib import Path

import numpy as np
import soundfile
from transformers import WhisperForConditionalGeneration, WhisperProcessor

_SEGMENT = 4000  # samples


def load(name):
    return WhisperForConditionalGeneration.from_pretrained(name), WhisperProcessor.from_pretrained(
        name
    )


def transcribe_masked(model, processor, samples, count):
    for kept in np.random.default_rng(0).random((count, len(samples) // _SEGMENT + 1)) > 0.2:
        copy = samples * kept.repeat(_SEGMENT)[: len(samples)]
        features = processor(copy, sampling_rate=16000, return_tensors="pt").input_features
        processor.batch_decode(model.generate(features, language="en", max_new_tokens=120))


if __name__ == "__main__":
    whisper = load(sys.argv[1])
    for row in map(json.loads, Path(sys.argv[3]).read_text().splitlines()):
        transcribe_masked(*whisper, soundfile.read(row["audio"])[0], int(sys.argv[2]))
