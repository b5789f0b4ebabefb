"""WER and speed of each size of Whisper, with and without --pad 1: `asr_defaults.py SPEECH`."""

import sys
import tempfile
import time
from pathlib import Path

from timing import clips, write_rows

from vhtools import api

SETS = {
    "audiobooks": ["train/librispeech"],
    "learners": ["train/speechocean762"],
    "Spanish": ["train/fleurs-es", "train/css10-es"],
}

with tempfile.TemporaryDirectory() as scratch:
    rows = [
        row | {"set": name}
        for name, folders in SETS.items()
        for row in clips(Path(sys.argv[1]), 7, *folders, spread=True)
    ]
    manifest = write_rows(rows, Path(scratch, "rows.jsonl"))
    for size in ("tiny", "base", "small"):
        list(api.asr(rows[0]["audio"], api.AsrOptions(model := f"openai/whisper-{size}")))
        for pad in (0, 1):
            started = time.perf_counter()
            heard = list(api.asr(manifest, api.AsrOptions(model, pad=pad)))
            speed = sum(row["duration"] for row in rows) / (time.perf_counter() - started)
            scores = (each.record for each in api.score_asr(heard, api.AsrScoring(by=["set"])))
            errors = (f"{score['set']} {100 * score['wer']:.1f}" for score in scores)
            loops = f"{sum(each.record['loops'] for each in heard)} loops in {len(heard)} clips"
            print(f"{size}, pad {pad}", *errors, loops, f"{speed:.0f} x real time", sep="; ")
