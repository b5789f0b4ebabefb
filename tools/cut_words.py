"""Cut single words out of sentences: `python tools/cut_words.py OUTPUT.jsonl MANIFEST...`.

The recordings of single words have few speakers and clean microphones, and a decision calibrated
on them alone would be too strict. This lists slowly spoken words of other speakers, as spans.
"""

import sys

from vhtools import api

MIN_PHONE_COUNT, MIN_SECONDS_PER_PHONE = 3, 0.1
MAX_WORDS_PER_SENTENCE = 3
MAX_MARGIN = 0.15  # seconds of a pause beside the word


def find_slow_words(item: api.Item) -> list[api.Item]:
    words = [word for word in item.record["words"] if word["spoken"]]
    spans = []
    for index, word in enumerate(words):
        start, end, phone_count = word["start"], word["end"], len(word["phones"])
        if phone_count < MIN_PHONE_COUNT or end - start < MIN_SECONDS_PER_PHONE * phone_count:
            continue
        previous_end = words[index - 1]["end"] if index else 0
        next_start = words[index + 1]["start"] if index + 1 < len(words) else end
        record = {name: item.record.get(name) for name in ("audio", "speaker", "language")} | {
            "id": f"{item.id}-{index}",
            "text": word["word"],
            "start": round(max(previous_end, start - MAX_MARGIN), 3),
            "end": round(min(next_start, end + MAX_MARGIN), 3),
        }
        spans.append(api.Item(record))
    return spans[:MAX_WORDS_PER_SENTENCE]


if __name__ == "__main__":
    output_path, *manifests = sys.argv[1:]
    alignments = api.align(manifests, model=api.ModelOptions("v1"))
    api.write((word for item in alignments for word in find_slow_words(item)), output_path)
