"""Split the corpora of the model card by speaker: `python tools/split_corpora.py CORPUS OUTPUT`.

Reads CORPUS/train/NAME/manifest.jsonl, and writes OUTPUT/training/NAME.jsonl and
OUTPUT/validation/NAME.jsonl. Every bundled model uses this split, so errors are planted in the
speech of speakers that the phone model was not trained on.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

from vhtools.formats.items import Item
from vhtools.training.split import held_out, speaker_of

# The hash rule would hold out half of the English words, and one of two Spanish sentence readers.
TRAINING_SPEAKERS = {"project-listen-unknown", "css10_es"}
# The hash rule leaves too few single-word speakers for calibration.
VALIDATION_SPEAKERS = {"Marreromarco", "Rodrigo5260", "ftm-usenglish"}
VALIDATION_CORPORA = {"fleurs-es"}
# Only every Nth training row of these is kept: a short run samples less audio than they hold, and
# aligning the rest would take longer than the run.
ROW_STRIDES = {"librispeech": 3, "speechocean762": 3, "call-turns": 2, "commonvoice-multi": 2}


def split_corpora(corpus_directory: Path, output_directory: Path) -> None:
    rows = [
        (manifest.parent, json.loads(line))
        for manifest in sorted(corpus_directory.absolute().glob("train/*/manifest.jsonl"))
        for line in manifest.read_text(encoding="utf-8").splitlines()
    ]
    voices = [(record["language"], speaker_of(Item(record))) for _, record in rows]
    manifests = defaultdict(list)
    for (directory, record), (_, speaker), is_held_out in zip(
        rows, voices, held_out(voices), strict=True
    ):
        is_validation = (
            (is_held_out and speaker not in TRAINING_SPEAKERS)
            or speaker in VALIDATION_SPEAKERS
            or directory.name in VALIDATION_CORPORA
        )
        record |= {"id": f"{directory.name}-{record['id']}", "audio": directory / record["audio"]}
        path = Path("validation" if is_validation else "training", f"{directory.name}.jsonl")
        manifests[output_directory / path].append(json.dumps(record, default=str) + "\n")
    for path, lines in manifests.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        stride = ROW_STRIDES.get(path.stem, 1) if path.parent.name == "training" else 1
        path.write_text("".join(lines[::stride]), encoding="utf-8")


if __name__ == "__main__":
    split_corpora(*map(Path, sys.argv[1:]))
