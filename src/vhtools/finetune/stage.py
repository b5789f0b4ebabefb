"""From a corpus to a tuned model and a report on it."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import torch

from vhtools.acoustic.devices import choose_device, core_count
from vhtools.asr.checkpoint import Checkpoint
from vhtools.asr.options import AsrOptions
from vhtools.asr.recogniser import Recogniser
from vhtools.asr.stage import transcripts
from vhtools.errors import UsageError, VhError
from vhtools.finetune.corpus import TRAIN, VALIDATION, Clip, check_test_row, load_clips
from vhtools.finetune.folder import check_folder, companion_files, forget_progress, save_model
from vhtools.finetune.lessons import lesson, plain_sequence
from vhtools.finetune.options import FinetuneOptions
from vhtools.finetune.rehearsal import rehearsal
from vhtools.finetune.split import split_clips
from vhtools.finetune.style import lacks_style, restyled
from vhtools.finetune.syllabus import REHEARSED_SHARE, Syllabus
from vhtools.finetune.team import joined, own_team
from vhtools.finetune.trials import Trials
from vhtools.formats.items import Item, Record, map_items
from vhtools.scoring.asr import score_asr
from vhtools.scoring.asr_options import AsrScoring

_LEAST_VOTES = 0.1  # of the rows; a language detected in fewer is taken for a mistake

logger = logging.getLogger(__name__)


def planned(
    items: Iterable[Item],
    options: FinetuneOptions,
    tests: Mapping[str, Iterable[Item]],
    typical: Iterable[Item],
) -> Iterator[Item]:
    """Check each row, and add `split`: train, validation, or unused for a validation row's copy."""
    checkpoint, threads = Checkpoint(options.model), core_count(options.threads)
    loaded, rehearsed = (load_clips(rows, checkpoint, threads) for rows in (items, typical))
    yield from _failures(rehearsed, *_checked(tests, checkpoint).values())
    sides = iter(split_clips(_usable(loaded), options)[1])
    for each in loaded:
        yield each.item.add(split=next(sides)) if isinstance(each, Clip) else each


def finetune(
    items: Iterable[Item],
    folder: Path,
    options: FinetuneOptions,
    tests: Mapping[str, Iterable[Item]] | None = None,
    typical: Iterable[Item] = (),
    skip_bad: bool = False,
) -> Iterator[Item]:
    """Yield the rows that cannot be used; then train, and yield a record for each set of tests.

    `typical` is speech to rehearse besides the synthetic. Unless `skip_bad`, any unusable row
    stops the run before it trains.
    """
    checkpoint, device, team = Checkpoint(options.model), choose_device(options.device), own_team()
    check_folder(folder, checkpoint)
    threads = options.threads or max(core_count() // team.size, 1)
    loaded, rehearsed = (load_clips(rows, checkpoint, threads) for rows in (items, typical))
    sets = _checked(tests or {}, checkpoint)
    failures = _failures(loaded, rehearsed, *sets.values())
    yield from failures if team.leads else ()
    if not (clips := _usable(loaded)):
        raise VhError("there is no usable row to train on")
    if failures and not skip_bad:
        raise VhError("nothing was trained: mend the rows named above, or add --skip-bad")
    kind, sides = split_clips(clips, options)
    if options.search > 1 and VALIDATION not in sides:
        raise UsageError("--search needs enough original rows to hold some out")
    companions = companion_files(checkpoint)

    torch.set_num_threads(threads)
    with joined(team, device):
        asr = AsrOptions(options.model, device=device, threads=threads)
        clips, key = (
            _as_whisper_writes(clips, asr),
            _key(clips, _usable(rehearsed), checkpoint, options),
        )
        training, validation = (
            [clip for clip, own in zip(clips, sides, strict=True) if own == side]
            for side in (TRAIN, VALIDATION)
        )
        _warn_of_overlap(training, sets)
        others = _as_whisper_writes(_usable(rehearsed), asr)
        syllabus = _syllabus(training, validation, others, checkpoint, options, device)
        network, trials = Trials(syllabus, options, device, team, folder, key).run()
    if not team.leads:
        return
    chosen = next(trial for trial in trials if trial["chosen"])
    about = {"split": kind, "train_rows": len(training), "validation_rows": len(validation)}
    settings = asdict(options) | {
        "model": Path(options.model).name if Path(options.model).is_dir() else options.model
    }
    save_model(network, companions, about | {"options": settings, "trials": trials}, folder)
    del network, syllabus

    held_out = [
        replace(c.item, record=c.item.record | {"language": c.language}) for c in validation
    ]
    about |= {name: value for name, value in chosen.items() if name != "chosen"}
    about |= {"model": str(folder.absolute())} | ({"trials": trials} if len(trials) > 1 else {})
    named = [("validation", held_out), *sets.items()]
    yield from _report(
        [(n, [r for r in rows if not r.failed]) for n, rows in named], asr, folder, options, about
    )
    forget_progress(folder)


def _checked(tests: Mapping[str, Iterable[Item]], checkpoint: Checkpoint) -> dict[str, list[Item]]:
    check = partial(check_test_row, checkpoint=checkpoint)
    return {name: list(map_items(check, rows)) for name, rows in tests.items()}


def _failures(*sets: Iterable[Clip | Item]) -> list[Item]:
    return [each for rows in sets for each in rows if isinstance(each, Item) and each.failed]


def _usable(loaded: Iterable[Clip | Item]) -> list[Clip]:
    return [each for each in loaded if isinstance(each, Clip)]


def _key(
    clips: Sequence[Clip], others: Sequence[Clip], checkpoint: Checkpoint, options: FinetuneOptions
) -> str:
    settings = replace(options, model=checkpoint.identity, device="", threads=None)
    digest = hashlib.sha256(repr(settings).encode())
    for clip in (*clips, *others):
        groups = [clip.item.record.get(name) for name in ("speaker", "activity")]
        digest.update(repr((clip.family, clip.text, clip.language, groups)).encode())
        digest.update(clip.mel.tobytes())
    return digest.hexdigest()[:16]


def _as_whisper_writes(clips: Sequence[Clip], asr: AsrOptions) -> list[Clip]:
    """The clips, each with a language and with Whisper's capitals and punctuation."""
    wanting: dict[str, Clip] = {}
    for clip in sorted(clips, key=lambda clip: clip.is_copy):
        if clip.language is None or lacks_style(clip.text):
            wanting.setdefault(clip.family, clip)
    heard = {}
    for family, result in zip(
        wanting, transcripts((c.item for c in wanting.values()), asr), strict=True
    ):
        heard[family] = result.record
        logger.info("listening to the corpus", extra={"progress": (len(heard), len(wanting))})
    votes = Counter(
        heard[f].get("language") for f, clip in wanting.items() if clip.language is None
    )
    usual = next((name for name, _ in votes.most_common() if name), None)
    if votes and usual is None:
        raise VhError("the rows have no language, and none was detected; give --language")
    real = [name for name, count in votes.items() if name and count >= _LEAST_VOTES * votes.total()]
    if votes:
        others = "".join(f", and {name!r} for {votes[name]}" for name in real if name != usual)
        logger.warning("for rows with no language, taking %r%s; --language sets it", usual, others)

    def written(clip: Clip) -> Clip:
        own = heard.get(clip.family, {})
        language = clip.language or (own["language"] if own.get("language") in real else str(usual))
        if not lacks_style(clip.text):
            return replace(clip, language=language)
        text = restyled(clip.text, own.get("transcript") or "", language)
        return replace(clip, text=text, language=language)

    return list(map(written, clips))


def _syllabus(
    training: Sequence[Clip],
    validation: Sequence[Clip],
    typical: Sequence[Clip],
    checkpoint: Checkpoint,
    options: FinetuneOptions,
    device: str,
) -> Syllabus:
    checks = [
        lesson(c.mel, plain_sequence(c.text, str(c.language), checkpoint)) for c in validation
    ]
    syllabus = Syllabus(checkpoint, training, checks, [], options.batch_size, options.seed)
    if not options.guard:
        return syllabus
    count = round(REHEARSED_SHARE * len(training) * (options.epochs or 1.5))
    languages = [str(clip.language) for clip in training]
    return replace(
        syllabus, rehearsal=rehearsal(count, languages, typical, checkpoint, device, options.seed)
    )


def _warn_of_overlap(training: Sequence[Clip], sets: Mapping[str, Sequence[Item]]) -> None:
    seen = {clip.item.audio for clip in training}
    for name, rows in sets.items():
        if count := sum(row.audio in seen for row in rows):
            logger.warning("%d rows of %s are also trained on, which flatters its WER", count, name)


def _report(
    sets: Sequence[tuple[str, Sequence[Item]]],
    asr: AsrOptions,
    folder: Path,
    options: FinetuneOptions,
    about: Record,
) -> Iterator[Item]:
    """Both models are run just as `vh asr` runs them."""
    if not (sets := [(name, rows) for name, rows in sets if rows]):
        yield Item({"set": None, "n": 0, "wer_before": None, "wer_after": None} | about)
        return
    runs = []
    for model in (options.model, str(folder)):
        logger.info("measuring %s", model)
        recogniser = Recogniser(replace(asr, model=model))
        runs.append([list(transcripts(rows, recogniser.options, recogniser)) for _, rows in sets])
    for (name, _), before, after in zip(sets, *runs, strict=True):
        for score in score_asr(after, AsrScoring(normalisation=options.normalisation), before):
            if score.failed:
                yield score
                continue
            names = {"n": "n", "baseline_wer": "wer_before", "wer": "wer_after"}
            names |= {"baseline_cer": "cer_before", "cer": "cer_after"}
            names |= {key: key for key in score.record if key.startswith(("wer_diff", "wer_rel"))}
            record = {new: score.record[old] for old, new in names.items()}
            if name == "validation" and (record["wer_difference"] or 0) > 0:
                logger.warning(
                    "the tuned model does worse than the original on the validation rows"
                )
            yield Item({"set": name} | record | about)
