"""Charsiu's architecture in plain transformers, with random weights: `charsiu_peer.py MANIFEST`."""

import json
import sys
from pathlib import Path

import soundfile
import torch
from transformers import Wav2Vec2Config, Wav2Vec2ForCTC
from transformers.initialization import no_init_weights

with no_init_weights():  # drawing 95 million numbers would take longer than loading them
    model = Wav2Vec2ForCTC(Wav2Vec2Config(vocab_size=42, conv_stride=[5, 2, 2, 2, 2, 2, 1])).eval()
with torch.inference_mode():
    for weight in model.parameters():
        weight.fill_(0.01)
    for line in Path(sys.argv[1]).read_text().splitlines():
        whole = torch.from_numpy(soundfile.read(json.loads(line)["audio"], dtype="float32")[0])
        # Attention over a long recording would not fit in memory.
        for samples in whole.chunk(len(whole) // 160_000 if len(whole) > 640_000 else 1):
            logits = model((samples - samples.mean())[None] / samples.std()).logits[0]
            sys.stdout.buffer.write(logits.softmax(dim=1).numpy().tobytes())
