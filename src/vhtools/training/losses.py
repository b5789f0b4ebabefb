"""The phone network's losses."""

import torch
from torch import Tensor
from torch.nn import functional

from vhtools.acoustic.outputs import Outputs
from vhtools.phonetics.inventory import SILENCE_NUMBER
from vhtools.training.excerpts import NO_LANGUAGE

_COUNT_WINDOWS = (40, 200)  # frames over which counted phones and syllables must add up
_SMOOTHING = 0.01
_USUAL_FRAMES = 8  # of a phone
_WORD_EDGE_WEIGHT = 0.5
_DISTILLATION_WEIGHT, _DISTILLATION_TEMPERATURE = 0.6, 1.5


def phone_network_loss(
    outputs: Outputs,
    teacher_logits: Tensor | None,
    phone: Tensor,
    truth: Tensor,
    language: Tensor,
    tracks: Tensor,
) -> Tensor:
    """The arguments after `teacher_logits` are the fields of a batch of `Targets`."""
    loss = _phone_loss(outputs.phones.float(), phone, truth)
    if teacher_logits is not None:
        distillation = _compute_distillation_loss(outputs.phones.float(), teacher_logits.float())
        loss = loss.lerp((distillation * _brevity(phone)).mean(), _DISTILLATION_WEIGHT)
    if outputs.tracks.shape[2]:
        loss = loss + _track_loss(outputs.tracks.float(), tracks)
    if outputs.languages.shape[2]:
        logits = outputs.languages.float().flatten(0, 1)
        errors = functional.cross_entropy(
            logits, language.flatten(), ignore_index=NO_LANGUAGE, reduction="none"
        )
        loss = loss + 0.05 * errors.mean()
    return loss


def _phone_loss(logits: Tensor, phone: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy. As far as a phone was rated wrong, it must be some other speech sound."""
    log_probabilities = logits.log_softmax(dim=2)
    said = log_probabilities.gather(2, phone[:, :, None])[:, :, 0]
    silent = log_probabilities[:, :, SILENCE_NUMBER].exp()
    spoken = (phone != SILENCE_NUMBER) * (1 - silent).clamp(min=1e-5).log()
    other = (1 - said.exp() - silent).clamp(min=1e-5).log()
    known = truth.nan_to_num()
    fit = torch.where(truth.isnan(), spoken, known * said + (1 - known) * other)
    return -((fit + _SMOOTHING * log_probabilities.mean(dim=2)) * _brevity(phone)).mean()


def _compute_distillation_loss(logits: Tensor, teacher_logits: Tensor) -> Tensor:
    """Each frame's KL divergence from the teacher, scaled to the gradient of a cross-entropy."""
    student, teacher = (
        (each / _DISTILLATION_TEMPERATURE).log_softmax(dim=2) for each in (logits, teacher_logits)
    )
    divergence = functional.kl_div(student, teacher, reduction="none", log_target=True).sum(dim=2)
    return divergence * _DISTILLATION_TEMPERATURE**2


def _brevity(phone: Tensor) -> Tensor:
    """A weight for each frame, so that brief phones are not drowned out and then left unheard."""
    runs = (phone.diff(prepend=phone[:, :1]) != 0).cumsum(dim=1)
    lengths = torch.zeros_like(runs).scatter_add(1, runs, torch.ones_like(runs)).gather(1, runs)
    return (_USUAL_FRAMES / lengths).sqrt().clamp(0.6, 1.7)


def _track_loss(logits: Tensor, targets: Tensor) -> Tensor:
    known, targets = ~targets.isnan(), targets.nan_to_num()
    framewise = functional.binary_cross_entropy_with_logits(
        logits, targets.clamp(0, 1), known.float(), reduction="none"
    ).mean(dim=(0, 1))
    loss = framewise[:3].sum() + _WORD_EDGE_WEIGHT * framewise[3:].sum()
    surplus = ((logits.sigmoid() - targets) * known)[:, :, :2].transpose(1, 2)
    for frames in _COUNT_WINDOWS:
        window = torch.hann_window(frames, device=logits.device)
        miscounts = (
            functional.pad(surplus, (frames // 2,) * 2).unfold(2, frames, frames // 4) @ window
        )
        loss = loss + 20 / frames * functional.huber_loss(miscounts, torch.zeros_like(miscounts))
    return loss
