"""Posteriograms and their prompts to records of pronunciation scores."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from vhtools.acoustic.calibration import CalibratedModels
from vhtools.acoustic.stored import get_model_path
from vhtools.align.alignment import Alignment, given_or_aligned
from vhtools.align.stage import with_alignment, word_records
from vhtools.formats.items import Item, Record, map_items
from vhtools.formats.units import Interval
from vhtools.gop.decision import Decisions, Status, load_decision_model
from vhtools.gop.evidence import Evidence, gather
from vhtools.gop.levels import rows_at
from vhtools.gop.options import ALL, METHODS, GopOptions, method_field
from vhtools.gop.scorer import load_scorer
from vhtools.gop.variants import goodness
from vhtools.phonetics.inventory import PHONES, SILENCE_NUMBER, spelled
from vhtools.phonetics.user_lexicon import read_lexicon


def pronunciation_scores(items: Iterable[Item], options: GopOptions) -> Iterator[Item]:
    """Add scores to items with posteriograms, or give an item for each word or phone."""
    return map_items(_GopStage(options).score_item, items)


class _GopStage:
    def __init__(self, options: GopOptions) -> None:
        self.options, self.lexicon = options, read_lexicon(options.lexicon)
        # The user's directory holds a decision model, a scorer, or both.
        directory = options.model
        has_decision = bool(directory and get_model_path(directory, "decision").is_file())
        self.decision_models = CalibratedModels(
            load_decision_model, directory if has_decision else None
        )
        self.scorers = None
        if directory and (not has_decision or get_model_path(directory, "gop").is_file()):
            self.scorers = CalibratedModels(load_scorer, directory)
        self.method = GopOptions.method if options.method == ALL else options.method
        self.columns = {"gop": self.method} | {
            method_field(each): each for each in METHODS if options.method == ALL
        }

    def score_item(self, item: Item) -> Iterator[Item]:
        assert item.posteriogram is not None
        scorer = self.scorers.select(item.posteriogram.origin)[0] if self.scorers else None
        model, is_calibrated = self.decision_models.select(item.posteriogram.origin)
        is_learned = is_calibrated or scorer is not None
        alignment = given_or_aligned(item, self.lexicon, self.options.reading)
        words = self._build_word_records(alignment)

        record_score, raw = 0.0, {}
        if evidence := gather(alignment):
            calibration = scorer or model
            temperature = calibration.temperature if is_learned else 1.0
            values = goodness(evidence, [*self.columns.values()], calibration.priors, temperature)
            raw = {column: values[name].astype(np.float64) for column, name in self.columns.items()}
            decisions = model.decide(alignment, evidence)
            if scorer:
                scores = scorer.score_phones(evidence, decisions).astype(np.float64)
                record_score = scorer.utterance(evidence, scores)
            else:
                scores = decisions.scores
                record_score = model.score_record(decisions) if is_learned else scores.mean()
            self._add_decisions(words, alignment, evidence, decisions)
            columns = {name: _round_values(values, 4) for name, values in raw.items()}
            _set_phone_fields(words, evidence, {"score": _round_values(scores, 3), **columns})
            unspoken_count = sum(len(word["phones"]) for word in words if not word["spoken"])
            record_score *= len(scores) / (len(scores) + unspoken_count)
        for word in words:
            known = [phone["score"] for phone in word["phones"] if phone["score"] is not None]
            word["score"] = round(sum(known) / len(known), 3) if known else None

        means = {name: _round_value(raw[name].mean()) if raw else None for name in self.columns}
        item = item.add(
            score=round(float(record_score), 3),
            score_method="learned" if is_learned else "probability",
            gop_method=self.method,
            gop_mean=means.pop("gop"),
            gop_sum=_round_value(raw["gop"].sum()) if raw else None,
            **means,
        )
        item = _with_score_tiers(with_alignment(item, alignment, words))
        yield from rows_at(self.options.level, item)

    def _build_word_records(self, alignment: Alignment) -> list[Record]:
        """A phone outside the inventory, in a user's TextGrid, keeps the nulls given here."""
        words = word_records(alignment, self.options.alphabet)
        for word in words:
            word["inserted"] = []
            score, status = (None, None) if word["spoken"] else (0.0, Status.DELETED.value)
            for phone in word["phones"]:
                phone.update(score=score, status=status, heard=None, **dict.fromkeys(self.columns))
        return words

    def _add_decisions(
        self, words: list[Record], alignment: Alignment, evidence: Evidence, decisions: Decisions
    ) -> None:
        def spell_phone(index: int) -> str | None:
            label = spelled(PHONES[index], self.options.alphabet, alignment.language)
            return None if index == SILENCE_NUMBER else label

        heard = [spell_phone(index) for index in decisions.heard.tolist()]
        _set_phone_fields(words, evidence, {"status": decisions.statuses.tolist(), "heard": heard})
        for insertion in decisions.insertions:
            start, end = alignment.convert_frames(insertion.frames)
            inserted = {"phone": spell_phone(insertion.phone), "start": start, "end": end}
            words[evidence.words[insertion.row]]["inserted"].append(inserted)


def _set_phone_fields(
    words: list[Record], evidence: Evidence, columns: Mapping[str, Sequence[object]]
) -> None:
    phones = [words[word]["phones"][position] for word, position in evidence.places]
    for name, values in columns.items():
        for phone, value in zip(phones, values, strict=True):
            phone[name] = value


def _round_values(values: NDArray[np.float64], digits: int) -> Sequence[float | None]:
    return [None] * len(values) if np.isnan(values[0]) else values.round(digits).tolist()


def _round_value(value: float) -> float | None:
    return None if np.isnan(value) else round(float(value), 4)


def _with_score_tiers(item: Item) -> Item:
    words = [word for word in item.record["words"] if word["spoken"] and word["score"] is not None]
    phones = [phone for word in words for phone in word["phones"] if phone["score"] is not None]
    tiers = {
        "score": [Interval(f"{p['score']:.2f}", p["start"], p["end"]) for p in phones],
        "heard": [Interval(p["heard"] or "∅", p["start"], p["end"]) for p in phones],
        "status": [Interval(p["status"], p["start"], p["end"]) for p in phones],
    }
    if inserted := [phone for word in words for phone in word["inserted"]]:
        tiers["inserted"] = [Interval(p["phone"], p["start"], p["end"]) for p in inserted]
    return item.with_tiers(**tiers)
