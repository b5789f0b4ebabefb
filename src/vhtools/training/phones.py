"""Training a phone model: first alignments, then descent and realignment in turn."""

import hashlib
import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from vhtools.acoustic.devices import choose_device, core_count
from vhtools.acoustic.mixture import MixturePhones
from vhtools.acoustic.networks import load_initial_weights, load_network, new_network, save_weights
from vhtools.acoustic.outputs import PhoneNetwork
from vhtools.acoustic.runners import Runner
from vhtools.acoustic.spec import WHISPER, ModelSpec, find_model
from vhtools.acoustic.weights import read_weights
from vhtools.acoustic.whisper import WhisperPhones
from vhtools.errors import InputError, ModelError, VhError
from vhtools.formats.atomic import atomic_write
from vhtools.formats.items import Item, Record
from vhtools.phonetics.inventory import PHONES
from vhtools.training.bootstrap import bootstrap
from vhtools.training.corpus import load_corpus
from vhtools.training.descent import Descent
from vhtools.training.labelling import relabel, widen_vowels
from vhtools.training.local_model import LocalModel
from vhtools.training.mixture import fit_mixture
from vhtools.training.options import PRETRAINED, PhoneTraining
from vhtools.training.split import held_out
from vhtools.training.utterances import SEGMENT, Utterance
from vhtools.training.validation import score_utterances, validation_report, wrap_network

CHECKPOINT_FILE = "checkpoint.safetensors"
_CHECKPOINT_SECONDS = 120
# Shares of the steps. Later, the network knows its labels by heart and would change none.
_REALIGNMENTS = (0.07, 0.2)
_MIN_DROPOUT_EPOCHS = 3  # a shorter run cannot overfit
_LEAST_STEPS, _BATCH_FRAMES = 2000, (1400, 19_200)

logger = logging.getLogger(__name__)


def train_phone_model(
    items: Iterable[Item], validation_items: Iterable[Item], folder: Path, options: PhoneTraining
) -> Iterator[Item]:
    """Yield the rows that cannot be used, train on the others, and yield the validation report.

    With `options.hold_out`, some speakers of `items` join all of `validation_items`.
    """
    corpus: list[Utterance] = []
    validation: list[Utterance] = []
    for rows, utterances in ((items, corpus), (validation_items, validation)):
        for loaded in load_corpus(rows, core_count(options.threads)):
            if isinstance(loaded, Item):
                yield loaded
            else:
                utterances.append(loaded)
    if not corpus:
        raise VhError("there is no usable recording to train on")
    training: list[Utterance] = []
    voices = [(utterance.language, utterance.speaker) for utterance in corpus]
    for utterance, is_held_out in zip(corpus, held_out(voices), strict=True):
        (validation if is_held_out and options.hold_out else training).append(utterance)
    yield from map(Item, fit_phone_model(training, validation, folder, options))


def fit_phone_model(
    training: Sequence[Utterance],
    validation: Sequence[Utterance],
    folder: Path,
    options: PhoneTraining,
) -> list[Record]:
    """Train, save the model in `folder`, and report on the validation speakers."""
    run = _Run(training, validation, folder, options)
    if isinstance(run.network, MixturePhones):
        run.align(with_network=False, final=True)
        fit_mixture(run.network, _labelled(training), options.seed)
    else:
        run.descend()
        run.interpolate_weights()
    spec = save_weights(run.initial_weights | run.network.own_weights(), run.spec)
    run.checkpoint.unlink(missing_ok=True)
    return validation_report(run.network, spec, _labelled(training), validation, run.device)


def _find_own_model(name: str | None) -> ModelSpec | None:
    spec = find_model(name) if name else None
    if spec and spec.labels != PHONES:
        raise ModelError(f"{name} does not have the labels of a model from `vh train phones`")
    return spec


def _pack_segments(utterances: Sequence[Utterance]) -> dict[str, torch.Tensor]:
    parts = [np.empty(0, SEGMENT) if e.segments is None else e.segments for e in utterances]
    packed = np.concatenate([np.empty(0, SEGMENT), *parts]).view(np.uint8)
    return {"segments": torch.from_numpy(packed), "counts": torch.tensor([*map(len, parts)])}


def _unpack_segments(packed: dict[str, torch.Tensor], utterances: Sequence[Utterance]) -> None:
    parts = np.split(
        packed["segments"].numpy().view(SEGMENT), packed["counts"].numpy().cumsum().astype(int)
    )
    for utterance, segments in zip(utterances, parts[:-1], strict=True):
        utterance.segments = segments if len(segments) else None


def _labelled(utterances: Sequence[Utterance]) -> list[Utterance]:
    labelled = [utterance for utterance in utterances if utterance.segments is not None]
    if not labelled:
        raise InputError("no recording is long enough for its text")
    return labelled


class _Run:
    """The state of one training, taken from its checkpoint if it was interrupted."""

    def __init__(
        self,
        training: Sequence[Utterance],
        validation: Sequence[Utterance],
        folder: Path,
        options: PhoneTraining,
    ) -> None:
        self.training, self.options = training, options
        self.transcribed = [each for each in (*training, *validation) if each.variants is not None]
        self.device, self.workers = choose_device(options.device), core_count(options.threads)
        torch.set_num_threads(self.workers)
        torch.manual_seed(options.seed)

        self.languages = tuple(sorted({utterance.language for utterance in training}))
        encoder = options.pretrained or PRETRAINED.get(options.encoder)
        if encoder and Path(encoder).is_dir():
            encoder = str(Path(encoder).absolute())
        detected = self.languages if options.encoder == WHISPER else ()
        spec = ModelSpec(
            options.encoder, PHONES, detected, encoder, folder=folder, encoder_layers=options.layers
        )
        self.network: PhoneNetwork
        self.network, encoder_digest = new_network(spec)
        self.spec = replace(spec, encoder_digest=encoder_digest)

        self.initial_spec = _find_own_model(options.init)
        self.initial_weights: dict[str, torch.Tensor] = {}
        if self.initial_spec:
            self.initial_weights = load_initial_weights(self.network, spec, self.initial_spec)
        if options.frozen_layers and isinstance(self.network, WhisperPhones):
            self.network.freeze_layers(options.frozen_layers)
        for module in self.network.modules():
            if isinstance(module, torch.nn.Dropout) and options.epochs < _MIN_DROPOUT_EPOCHS:
                module.p = 0
        self.teacher_spec = _find_own_model(options.teacher)
        self.aligner_spec = _find_own_model(options.aligner) or self.teacher_spec

        self.checkpoint = folder / CHECKPOINT_FILE
        self.key = self._key()
        # An aligner's labels are checkpointed too, in the order of the rows.
        row_order = repr([(each.id, each.frames) for each in self.transcribed])
        self.labels_part = f"labels-{hashlib.sha256(row_order.encode()).hexdigest()[:16]}"
        self.labels: dict[str, torch.Tensor] = {}
        self.local = None if self.aligner_spec else LocalModel()
        if self.local and (saved := self._saved("local")):
            self.local.load_state_dict(saved)
        elif self.local and self.transcribed:
            own = [each for each in training if each.variants is not None]
            self.local = bootstrap(own or self.transcribed, self.workers)
            self._save({})

    def descend(self) -> None:
        frames = int(self.options.epochs * sum(each.frames for each in self.training))
        batch = sorted([frames // _LEAST_STEPS, *_BATCH_FRAMES])[1]
        steps = max(frames // batch, 1)
        teacher = load_network(self.teacher_spec) if self.teacher_spec else None
        descent = Descent(self.network, steps, batch, self.device, self.options, teacher)
        if saved := self._saved("descent"):
            descent.restore(saved)
            logger.info("resuming at step %d", descent.step)
        # On a CPU the network needs the cores more than the examples do.
        workers = 0 if self.device == "cpu" else self.workers - 1
        saved_at = time.monotonic()
        realignments = () if self.aligner_spec else _REALIGNMENTS
        for until in (*(int(share * steps) for share in realignments), steps):
            if descent.step < until or until == steps:
                self.align(with_network=descent.step >= 100, final=until == steps)
                for _ in descent.run(until, _labelled(self.training), self.languages, workers):
                    if time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
                        self._save(descent.state())
                        saved_at = time.monotonic()

    @torch.no_grad()
    def interpolate_weights(self) -> None:
        for name, weight in self.network.own_weights().items():
            if name in self.initial_weights:
                weight.lerp_(self.initial_weights[name].to(weight), 1 - self.options.blend)

    def align(self, with_network: bool, final: bool) -> None:
        if self.aligner_spec and (saved := self._saved(self.labels_part)):
            self.labels = saved
            _unpack_segments(saved, self.transcribed)
            return
        logger.info("aligning %d recordings", len(self.transcribed))
        if self.aligner_spec:
            with closing(Runner(self.aligner_spec, self.device, self.workers)) as runner:
                aligner_scores = score_utterances(runner.score_windows, self.transcribed)
                relabel(self.transcribed, None, aligner_scores, self.workers)
            self.labels = _pack_segments(self.transcribed)
            return
        scores = None
        if with_network:
            scores = score_utterances(wrap_network(self.network, self.device), self.transcribed)
        relabel(self.transcribed, self.local, scores, self.workers)
        for utterance in self.transcribed:
            if final and utterance.segments is not None:
                widen_vowels(utterance.segments)

    def _key(self) -> str:
        """A checkpoint only serves the same corpus and settings."""
        specs = (self.initial_spec, self.teacher_spec, self.aligner_spec)
        init, teacher, aligner = (spec.identity if spec else None for spec in specs)
        settings = replace(
            self.options, device="", threads=None, init=init, teacher=teacher, aligner=aligner
        )
        corpus = sorted((each.id, each.frames, repr(each.variants)) for each in self.training)
        return hashlib.sha256(repr((settings, corpus)).encode()).hexdigest()[:16]

    def _saved(self, part: str) -> dict[str, torch.Tensor]:
        exists = self.checkpoint.exists()
        return read_weights(self.checkpoint, f"{self.key}.{part}.") if exists else {}

    def _save(self, descent: dict[str, torch.Tensor]) -> None:
        parts = {"local": self.local.state_dict() if self.local else {}, "descent": descent}
        parts[self.labels_part] = self.labels
        tensors = {
            f"{self.key}.{part}.{name}": value.cpu().contiguous()
            for part, state in parts.items()
            for name, value in state.items()
        }
        with atomic_write(self.checkpoint) as file:
            file.write(safetensors.torch.save(tensors))
