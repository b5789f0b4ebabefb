"""The verdicts of `vh gop`: `articulation.py CORPUS MODEL [pairs|vowels|deletions|torgo]...`."""

import functools
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from vhtools import api
from vhtools.phonetics.inventory import VOWELS
from vhtools.phonetics.lexicon import pronounce

# For each language, the consonants that may start a cluster with each liquid.
CLUSTER_ONSETS = {
    "en": {"l": "p b k ɡ f s", "ɹ": "p b t d k ɡ f θ"},
    "es": {"l": "p b k ɡ f", "ɾ": "p b t d k ɡ f"},
}


@functools.cache
def load_test_set(name):
    manifest = Path(sys.argv[1], "test", name, "manifest.jsonl")
    return list(api.posteriogram(manifest, api.ModelOptions(sys.argv[2])))


def score_prompt(item, **fields):
    (result,) = api.gop(replace(item, record=item.record | fields))
    return result.record


def get_phones(record):
    return [phone for word in record["words"] for phone in word["phones"]]


def is_flagged(record):
    return any(phone["heard"] != phone["phone"] for phone in get_phones(record))


def print_means(name, columns):
    means = (f"{key}={np.mean(values):.3f} (n={len(values)})" for key, values in columns.items())
    print(name, *means, sep="  ", flush=True)


def measure_typical_words(records):
    statuses = [phone["status"] for record in records for phone in get_phones(record)]
    return {
        "flagged": [is_flagged(record) for record in records],
        "uncertain": [status == "uncertain" for status in statuses],
        "with_insertion": [any(word["inserted"] for word in each["words"]) for each in records],
    }


def measure_pairs():
    for language in ("en", "es"):
        items = [i for i in load_test_set("minimal-pairs") if i.record["language"] == language]
        true = [score_prompt(item) for item in items]
        false = [score_prompt(item, text=item.record["alternative"]) for item in items]
        columns = measure_typical_words(true) | {
            "alternative_flagged": [is_flagged(record) for record in false],
            "true_scores_higher": [
                a["score"] > b["score"] for a, b in zip(true, false, strict=True)
            ],
        }
        print_means(f"minimal pairs, {language}", columns)


def measure_vowels():
    rng = np.random.default_rng(0)
    for name, groups in (("children", ("boy", "girl")), ("adults", ("man", "woman"))):
        items = [item for item in load_test_set("hillenbrand") if item.record["group"] in groups]
        prompts = [item.record["pronunciation"] for item in items]
        others = [rng.choice(sorted(set(prompts) - {prompt})) for prompt in prompts]
        columns = measure_typical_words([score_prompt(item) for item in items])
        columns["other_vowel_flagged"] = [
            is_flagged(score_prompt(item, pronunciation=str(other)))
            for item, other in zip(items, others, strict=True)
        ]
        print_means(f"Hillenbrand, {name}", columns)


def measure_deletions():
    """Add a liquid to a word's onset, or /n/ or /s/ after its last vowel."""
    for language, onsets in CLUSTER_ONSETS.items():
        columns = defaultdict(list)
        for item in load_test_set("minimal-pairs"):
            if item.record["language"] != language:
                continue
            phones = list(pronounce(item.record["text"], language)[0].pronunciations[0].phones)
            additions = [(len(phones), final) for final in "ns" if phones[-1] in VOWELS]
            if phones[1] in VOWELS and phones[1] != "ɝ":
                additions += [
                    (1, liquid) for liquid in onsets if phones[0] in onsets[liquid].split()
                ]
            for index, consonant in additions:
                prompt = " ".join([*phones[:index], consonant, *phones[index:]])
                added = get_phones(score_prompt(item, pronunciation=prompt))[index]
                columns[consonant].append(added["status"] == "deleted")
        print_means(f"reported as deleted, {language}", dict(sorted(columns.items())))


def measure_torgo():
    tasks = defaultdict(list)
    for item in load_test_set("torgo"):
        tasks[item.record["task"]].append(item)
    speakers = defaultdict(list)
    for record in map(score_prompt, tasks["sentence"]):
        speakers[f"{record['speaker']} rated {record['intelligibility']}"].append(record["score"])
    print_means("TORGO sentence scores", dict(sorted(speakers.items())))
    errors = defaultdict(list)
    for item in api.rate(tasks["word"]):
        words = pronounce(item.record["text"], "en")
        expected = sum(word.pronunciations[0].syllables for word in words)
        error = abs(item.record["syllable_count"] / expected - 1)
        errors["all"].append(error)
        errors[item.record["speaker"]].append(error)
    print_means("TORGO words, relative error of the syllable count", errors)
    for item in api.rate(tasks["vowel"]):
        fields = ("duration", "speech_start", "speech_end", "pause_count", "syllable_count")
        print("TORGO vowel", item.id, *(f"{name}={item.record[name]}" for name in fields))
    for item, rate in zip(tasks["syllables"], api.rate(tasks["syllables"]), strict=True):
        readings = score_prompt(item, text="pa ta ka")["readings"]
        print(
            "TORGO syllables", item.id, f"{readings=}", f"syllables={rate.record['syllable_count']}"
        )


if __name__ == "__main__":
    for section in sys.argv[3:] or ("pairs", "vowels", "deletions", "torgo"):
        globals()[f"measure_{section}"]()
