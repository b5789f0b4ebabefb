"""Running a phone network in training on whole utterances, and reporting how well it does."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from vhtools.acoustic.outputs import PhoneNetwork
from vhtools.acoustic.runners import ScoreBatch
from vhtools.acoustic.spec import ModelSpec
from vhtools.acoustic.torch_runner import Scorer, TorchRunner
from vhtools.acoustic.windows import Scores, join, network_input, to_posteriogram, windows
from vhtools.formats.items import Record
from vhtools.formats.units import FRAME_STEP
from vhtools.graph.build import build_graph
from vhtools.graph.decoder import best_phones
from vhtools.phonetics.inventory import NEAREST, PHONES, SILENCE_NUMBER
from vhtools.scoring.edits import count_edits
from vhtools.training.utterances import Utterance

_AT_ONCE = 256  # utterances


def score_utterances(
    score_windows: ScoreBatch, utterances: Sequence[Utterance]
) -> Iterator[Scores]:
    for first in range(0, len(utterances), _AT_ONCE):
        some = utterances[first : first + _AT_ONCE]
        cut = [[network_input(window) for window in windows([each.samples])] for each in some]
        scores = iter(score_windows([window for parts in cut for window in parts]))
        for utterance, parts in zip(some, cut, strict=True):
            yield join([next(scores) for _ in parts], utterance.frames)


def wrap_network(network: PhoneNetwork, device: str) -> ScoreBatch:
    return TorchRunner(Scorer(network).eval(), device)


def validation_report(
    network: PhoneNetwork,
    spec: ModelSpec,
    training: Sequence[Utterance],
    validation: Sequence[Utterance],
    device: str,
) -> list[Record]:
    """For each language, the errors on the validation speakers against their aligned phones."""
    sums: dict[str, Counter[str]] = defaultdict(Counter)
    for utterance in training:
        sums[utterance.language]["training"] += utterance.frames
    labelled = [utterance for utterance in validation if utterance.segments is not None]
    all_scores = score_utterances(wrap_network(network, device), labelled)
    for utterance, scores in zip(labelled, all_scores, strict=True):
        assert utterance.segments is not None
        phones, nearest = utterance.segments["phone"], NEAREST.get(utterance.language, {})
        said = [
            nearest.get(PHONES[each], PHONES[each]) for each in phones[phones != SILENCE_NUMBER]
        ]
        posteriogram = to_posteriogram(scores, spec, 0.0, utterance.frames * FRAME_STEP)
        decoded = best_phones(build_graph(posteriogram), utterance.language)[:, 0]
        heard = [PHONES[each] for each in decoded if each != SILENCE_NUMBER]
        right = scores.probabilities.argmax(axis=1) == phones.repeat(utterance.segments["frames"])
        sums[utterance.language].update(
            frames=utterance.frames,
            right=int(right.sum()),
            phones=len(said),
            errors=count_edits(said, heard).errors,
        )
    return [
        {
            "language": language,
            "training_seconds": round(total["training"] * FRAME_STEP, 2),
            "validation_seconds": round(total["frames"] * FRAME_STEP, 2),
            "frame_accuracy": _share(total["right"], total["frames"]),
            "phone_error_rate": _share(total["errors"], total["phones"]),
        }
        for language, total in sorted(sums.items())
    ]


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None
