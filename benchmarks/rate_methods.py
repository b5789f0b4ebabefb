"""Every rate model, trained on one set and scored on TIMIT: `rate_methods.py CORPUS`."""

import sys
import tempfile
from pathlib import Path
from typing import get_args

from accuracy import changed, show
from praat_peer import syllable_rate

from vhtools import api
from vhtools.training.options import RateMethod

_EVERY = 6  # of the English training clips
_EPOCHS = {"cnn2d": 4}  # it is by far the slowest


def main(corpus, folder):
    sets = [corpus / f"train/{name}/manifest.jsonl" for name in ("librispeech", "commonvoice-en")]
    training = list(api.posteriogram(list(api.read(sets))[::_EVERY]))
    timit = list(api.read(corpus / "test/timit-sample/manifest.jsonl"))
    tests = {1: list(api.posteriogram(timit))}
    slow = changed(timit, folder, "tempo 0.5", 0.5)
    tests[0.5] = list(api.posteriogram(slow))
    print(f"{len(training)} training clips")
    fields = ("measure", "mse", "r2", "adjusted_r2", "pearson", "ccc", "median_relative_error")
    for tempo, items in {1: timit, 0.5: slow}.items():
        praat = [api.Item(item.record | {"sps": syllable_rate(item.audio)}) for item in items]
        show(f"Praat nuclei, tempo {tempo}", api.score_rate(praat, ["true_sps"]), *fields)
    for method in get_args(RateMethod):
        api.train_rate(
            training,
            folder / method,
            api.RateTraining(method, epochs=_EPOCHS.get(method, 30), threads=1),
        )
        for tempo, items in tests.items():
            rates = api.rate(items, api.RateOptions(model=folder / method))
            show(f"{method}, tempo {tempo}", api.score_rate(rates), *fields)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
