"""faster-whisper on a manifest: faster_whisper_peer.py WAY MODEL BEAM MANIFEST

The ways are `loop` (clip by clip), `workers` (a clip on each core), `batched` (all clips through
its batched pipeline at once) and `long` (that pipeline on each recording). The first run
converts the model, and keeps it in build/.
"""

import json
import os
import sys
from bisect import bisect
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
from faster_whisper import BatchedInferencePipeline, WhisperModel, decode_audio

way, name, beam, manifest = sys.argv[1:]
folder = str(Path(__file__).parent.parent / "build/ctranslate2" / name.replace("/", "-"))
if not Path(folder).exists():
    from ctranslate2.converters import TransformersConverter

    converter = TransformersConverter(
        name, copy_files=["tokenizer.json", "preprocessor_config.json"]
    )
    converter.convert(folder, quantization="int8")
rows = [json.loads(line) for line in Path(manifest).read_text().splitlines()]
cores = len(os.sched_getaffinity(0))
workers = cores if way == "workers" else 1
model = WhisperModel(
    folder, "cpu", compute_type="int8", cpu_threads=cores // workers, num_workers=workers
)
settings = {"beam_size": int(beam), "language": rows[0]["language"], "without_timestamps": True}


def transcribe(row):
    if way == "long":
        segments, _ = BatchedInferencePipeline(model).transcribe(row["audio"], **settings)
    else:
        segments, _ = model.transcribe(row["audio"], temperature=0, **settings)
    return "".join(segment.text for segment in segments)


if way == "batched":
    clips = [decode_audio(row["audio"]) for row in rows]
    edges = np.cumsum([0, *map(len, clips)]) / 16000
    spans = [{"start": start, "end": end} for start, end in pairwise(edges)]
    found, _ = BatchedInferencePipeline(model).transcribe(
        np.concatenate(clips), clip_timestamps=spans, **settings
    )
    texts = [""] * len(rows)
    for segment in found:
        texts[bisect(edges, segment.start + 0.01) - 1] += segment.text
else:
    with ThreadPoolExecutor(workers) as pool:
        texts = list(pool.map(transcribe, rows))
for row, text in zip(rows, texts, strict=True):
    print(json.dumps(row | {"transcript": text}))
