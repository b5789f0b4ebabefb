"""Running a phone network with torch: in batches, and in half precision on a GPU."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from vhtools.acoustic.devices import Portion
from vhtools.acoustic.frontend import frame_mask
from vhtools.acoustic.outputs import PhoneNetwork
from vhtools.acoustic.runners import GPU_BATCH
from vhtools.acoustic.windows import Scores
from vhtools.formats.units import FRAME_SAMPLES, Samples
from vhtools.phonetics.inventory import SILENCE_NUMBER


class Scorer(nn.Module):
    """A network that gives the fields of `Scores`, with a batch dimension, instead of logits."""

    def __init__(self, network: PhoneNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, samples: Tensor, frames: Tensor | None = None) -> tuple[Tensor, ...]:
        phones, tracks, languages = (logits.float() for logits in self.network(samples, frames))
        probabilities = phones.softmax(dim=2)
        speech = 1 - probabilities[:, :, SILENCE_NUMBER, None]
        if frames is not None:
            speech = speech * frame_mask(frames, phones.shape[1]).transpose(1, 2)
        tracks = torch.cat([phones.logsumexp(dim=2, keepdim=True), tracks.sigmoid()], dim=2)
        return probabilities, tracks, (languages.softmax(dim=2) * speech).sum(dim=1)


class TorchRunner:
    """Scores batches of windows. A batch that exhausts the GPU's memory is halved."""

    def __init__(self, scorer: Scorer, device: str) -> None:
        self.scorer, self.device = scorer.to(device), device
        self.batch = Portion(1 if device == "cpu" else GPU_BATCH)

    def __call__(self, windows: Sequence[Samples]) -> list[Scores]:
        def score_next() -> list[Scores]:
            return self._score(windows[len(scores) : len(scores) + self.batch.size])

        scores: list[Scores] = []
        while len(scores) < len(windows):
            scores += self.batch.fitted(score_next)
        return scores

    @torch.inference_mode()
    def _score(self, batch: Sequence[Samples]) -> list[Scores]:
        lengths = [len(window) // FRAME_SAMPLES for window in batch]
        padded = np.zeros((len(batch), max(lengths) * FRAME_SAMPLES), np.float32)
        for row, window in zip(padded, batch, strict=True):
            row[: len(window)] = window
        frames = torch.tensor(lengths, device=self.device) if len(set(lengths)) > 1 else None
        # cuDNN plans anew for each input length, which takes longer than the network does.
        with (
            torch.backends.cudnn.flags(enabled=False),
            torch.autocast(self.device, torch.float16, enabled=self.device != "cpu"),
        ):
            outputs = self.scorer(torch.from_numpy(padded).to(self.device), frames)
        probabilities, tracks, languages = (output.cpu().numpy() for output in outputs)
        return [
            Scores(probabilities[row, :length].copy(), tracks[row, :length].copy(), languages[row])
            for row, length in enumerate(lengths)
        ]
