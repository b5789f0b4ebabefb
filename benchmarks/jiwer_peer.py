"""jiwer's word and character measures, with no intervals: `jiwer_peer.py MANIFEST`."""

import json
import sys
from pathlib import Path

import jiwer

rows = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
plain = jiwer.Compose([jiwer.ToLowerCase(), jiwer.RemovePunctuation()])
texts = [plain([row[name] for row in rows]) for name in ("text", "transcript")]
print(jiwer.process_words(*texts).wer, jiwer.cer(*texts))
