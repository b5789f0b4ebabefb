"""The accuracy of the bundled models: `accuracy.py CORPUS [rate|phones|gop|spot|names]...`.

It needs sox. `names` runs PocketSphinx and whisper-base too, and needs Debian's wamerican.
"""

import functools
import json
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from timing import VH, peer, write_rows

from vhtools import api
from vhtools.augment.noise import PINK, add_noise, coloured_noise
from vhtools.formats.audio import read_audio
from vhtools.formats.items import AudioSource
from vhtools.phonetics.english import is_english
from vhtools.phonetics.lexicon import pronounce
from vhtools.scoring.spot import Tally, key_of, spoken_words

# Pairs of Spanish phones that differ in voicing, place or vowel height alone.
_PAIRS = "p b,t d,k ɡ,p t,t k,p k,b d,d ɡ,b ɡ,f s,s x,f x,m n,n ɲ,i e,u o,e a,o a"
_FORMATS = {
    "a.mp3": "-r 44100", "a.ogg": "-r 48000 -c 2", "8-bit.wav": "-b 8",
    "mu-law.wav": "-r 8000 -e mu-law",
}  # fmt: skip


def show(name, results, *fields):
    for result in results:
        record = getattr(result, "record", result)
        print(name, *(f"{field}={record[field]}" for field in fields), sep="  ", flush=True)


@functools.cache
def test_set(name):
    return list(api.posteriogram(Path(sys.argv[1], "test", name, "manifest.jsonl")))


def changed(items, folder, effect, tempo=1, name="a.wav", encoding=""):
    """The items through sox, with their true rates at the new tempo."""
    folder = Path(tempfile.mkdtemp(dir=folder))
    copies = []
    for item in items:
        path = folder / f"{item.id}-{name}"
        command = ["sox", "-R", "-V0", item.audio.path, *encoding.split(), path, *effect.split()]
        subprocess.run(command, check=True)
        truths = {field: item.record[field] * tempo for field in ("true_fps", "true_sps")}
        copies.append(api.Item(item.record | truths, AudioSource(path)))
    return copies


def column(items, field):
    return np.array([item.record[field] or 0 for item in items], float)


def rate(folder):
    timit, rng = test_set("timit-sample"), np.random.default_rng(0)
    clean = list(api.rate(timit))
    show("TIMIT", api.score_rate(clean), "measure", "mse", "mse_low", "mse_high", "r2", "bias")
    sounds = [read_audio(item.audio) for item in timit]
    noisy = [
        api.from_samples(add_noise(x, coloured_noise(len(x), PINK, rng), 10), 16000, **item.record)
        for x, item in zip(sounds, timit, strict=True)
    ]
    for name, items in {
        "tempo 0.5": changed(timit, folder, "tempo 0.5", 0.5),
        "tempo 2": changed(timit, folder, "tempo 2", 2),
        "pink noise": noisy,
    }.items():
        show(name, api.score_rate(items), "measure", "median_relative_error", "bias")
    for name in ("speechocean762", "commonvoice-es"):
        scores = api.score_rate(test_set(name), ["text"])
        show(name, scores, "measure", "mean_relative_error", "bias")

    conditions = {
        name: changed(timit, folder, "norm -3", 1, name, how) for name, how in _FORMATS.items()
    }
    conditions["telephone"] = changed(timit, folder, "norm -3 sinc 300-3400", encoding="-r 8000")
    conditions["60 dB quieter"] = changed(timit, folder, "norm -60", encoding="-e float")
    conditions["clipped by 15 dB"] = changed(timit, folder, "norm gain 15")
    conditions["2 s of silence at each end"] = changed(timit, folder, "pad 2 2")
    conditions["2 s of faint noise at each end"] = [
        api.from_samples(np.r_[hiss[0], x, hiss[1]], 16000)
        for x in sounds
        for hiss in [rng.normal(0, 1e-3 * x.std(), (2, 32000))]
    ]
    for name, items in conditions.items():
        rates = list(api.rate(items))
        for field in ("fps", "sps"):
            changes = np.abs(column(rates, field) / column(clean, field) - 1)
            summary = np.round([changes.mean(), np.quantile(changes, 0.95), changes.max()], 4)
            print(f"{name}: change of {field} (mean, 95th centile, most) {summary}")
    (joined,) = api.rate(api.from_samples(np.concatenate(sounds), 16000))
    for field in ("phone_count", "syllable_count"):
        print(f"joined: {field} {joined.record[field] / column(clean, field).sum() - 1:+.4f}")
    for name in ("timit-sample", "speechocean762", "commonvoice-es"):
        right = [item.posteriogram.language == item.record["language"] for item in test_set(name)]
        print(f"{name}: language detected {np.mean(right):.3f}")


def phones(_):
    for name in ("timit-sample", "commonvoice-es"):
        for durations, bigram in ((True, True), (True, False), (False, True), (False, False)):
            options = api.GraphOptions(duration_model=durations, language_model=bigram)
            scores = api.score_phones(test_set(name), options=options)
            fields = ("phone_error_rate", "accuracy", "oracle_accuracy")
            show(f"{name}, durations {durations}, bigram {bigram}", scores, *fields)
    fields = ("measure", "mean_onset_error", "within_20ms", "paired")
    show("TIMIT alignment", api.score_align(test_set("timit-sample")), *fields)


def gop(_):
    scores = list(api.gop(test_set("speechocean762")))
    report = api.score_gop(scores, api.GopScoring(report=["correlation"]))
    show("speechocean762", report, "level", "measure", "pearson", "pearson_low", "pearson_high")
    spanish, rng = test_set("commonvoice-es"), np.random.default_rng(0)
    pairs = [pair.split()[::way] for pair in _PAIRS.split(",") for way in (1, -1)]
    swapped, values = [], []
    for item in spanish * 3:
        words = [
            list(word.pronunciations[0].phones) for word in pronounce(item.record["text"], "es")
        ]
        places = [(w, p) for w, word in enumerate(words) for p in range(len(word))]
        swaps = [(w, p, new) for w, p in places for old, new in pairs if words[w][p] == old]
        word, position, words[word][position] = swaps[rng.integers(len(swaps))]
        given = {"pronunciation": " | ".join(map(" ".join, words))}
        (result,) = api.gop(replace(item, record=item.record | given))
        swapped += [place == (word, position) for place in places]
        values += [phone["score"] for each in result.record["words"] for phone in each["phones"]]
    means = [np.mean(values, where=np.equal(swapped, side)) for side in (True, False)]
    print(
        f"Spanish swaps: AUC {1 - roc_auc_score(swapped, values):.4f}, means {np.round(means, 3)}"
    )
    spain = ("nortepeninsular", "centrosurpeninsular")
    grouped = [
        item.add(norm="Peninsular" if item.record["accent"] in spain else "other")
        for item in spanish
        if item.record.get("accent") not in (None, "", "surpeninsular", "canario")
    ]
    report = api.score_gop(api.gop(grouped), api.GopScoring(by=["norm"], report=["means"]))
    show("Spanish", report, "norm", "n", "mean", "mean_low", "mean_high")


def spot(_):
    fields = ("queries", "precision", "recall", "false_alarms_per_hour", "atwv", "equal_point")
    for name, options in (
        ("librispeech-clean", api.SpotScoring(min_phones=7)),
        ("librispeech-clean", api.SpotScoring(min_phones=4, max_phones=6)),
        ("commonvoice-es", api.SpotScoring(min_letters=7)),
    ):
        label = f"{name}, {options.min_phones}-{options.max_phones} phones"
        show(label, api.score_spot(test_set(name), options=options), *fields)


def names(folder):
    """Words outside the dictionary, and those that a spelling list has only with a capital."""
    items = test_set("librispeech-clean")
    recordings = [spoken_words(item, None, {}) for item in items]
    rows = write_rows((item.record for item in items), folder / "rows.jsonl")
    heard = subprocess.check_output([*VH, "asr", "--model", "openai/whisper-base", rows])
    transcripts = [json.loads(line)["transcript"] for line in heard.splitlines()]
    said = {word.label for each in recordings for word in each.words if len(word.label) > 3}
    listed = Path("/usr/share/dict/american-english").read_text().split()
    proper = {word.lower() for word in listed} - set(listed)
    queries = sorted(word for word in said if word in proper or not is_english(word))
    queries = [word for word in queries if not word.startswith("i'")]

    wanted = set(queries)
    grep = [[(0, 1e9, word, 1) for word in key_of(text) if word in wanted] for text in transcripts]
    (folder / "kws.txt").write_text("".join(f"{word} /1e-20/\n" for word in queries))
    sphinx = peer("pocketsphinx", "spot", rows, folder / "kws.txt")
    found = subprocess.check_output(sphinx).splitlines()
    ours = {item.id: [] for item in items}
    for hit in api.spot(items, api.SpotOptions(queries, threshold=0)):
        ours[hit.record["source_id"]].append(
            [hit.record[n] for n in ("start", "end", "query", "score")]
        )
    tallies = {
        "whisper-base and grep": Tally(recordings, grep, queries),
        "PocketSphinx": Tally(recordings, [json.loads(line)["hits"] for line in found], queries),
        "vh spot": Tally(recordings, list(ours.values()), queries),
    }
    precision = tallies["whisper-base and grep"].point(1)["precision"]
    print(f"{len(queries)} names and unknown words; whisper's precision is {precision}")
    for name, tally in tallies.items():
        points = [
            tally.point(threshold)
            for threshold in np.unique(tally.scores)[:: 1 + len(tally.scores) // 2000]
        ]
        for least in (precision, 0.9, 0.8, 0.5):
            recall = max((p["recall"] for p in points if p["precision"] >= least), default=0)
            print(f"{name}: recall {recall} at a precision of at least {least}")


if __name__ == "__main__":
    sections = {each.__name__: each for each in (rate, phones, gop, spot, names)}
    with tempfile.TemporaryDirectory() as scratch:
        for section in sys.argv[2:] or sections:
            sections[section](Path(scratch))
