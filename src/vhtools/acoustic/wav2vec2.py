"""Phone networks on wav2vec2: a linear layer on its convolutions, and others' frame classifiers."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import Wav2Vec2Config, Wav2Vec2ForCTC
from transformers.models.wav2vec2.modeling_wav2vec2 import Wav2Vec2FeatureEncoder

from vhtools.acoustic.hub import fetch_json
from vhtools.acoustic.outputs import Outputs, PhoneNetwork
from vhtools.acoustic.spec import ModelSpec
from vhtools.acoustic.weights import pretrained_weights
from vhtools.errors import ModelError
from vhtools.formats.units import FRAME_SAMPLES

# Checkpoints from before torch 2.1 name the two parts of a normalised weight otherwise.
_RENAMED = {
    "weight_g": "parametrizations.weight.original0",
    "weight_v": "parametrizations.weight.original1",
}


class _Wav2Vec2Phones(PhoneNetwork):
    """Gives a subclass's `logits` the input that wav2vec2 expects, and puts them 10 ms apart."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()
        strides, kernels = config["conv_stride"], config["conv_kernel"]
        hop = math.prod(strides)
        if hop not in (FRAME_SAMPLES, 2 * FRAME_SAMPLES):
            raise ModelError(f"the model's frames are {hop} samples apart, not 10 or 20 ms")
        span = 1 + sum((kernel - 1) * math.prod(strides[:at]) for at, kernel in enumerate(kernels))
        self.margins = ((span - hop) // 2, (span - hop + 1) // 2)
        self.repeats = hop // FRAME_SAMPLES

    def logits(self, samples: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, samples: Tensor, frames: Tensor | None = None) -> Outputs:
        if frames is None:
            return Outputs.of_phones(self._framed(samples))
        # The first convolution is normalised over time, so padding would change every frame.
        rows = [
            self._framed(row[None, : length * FRAME_SAMPLES])[0]
            for row, length in zip(samples, frames, strict=True)
        ]
        return Outputs.of_phones(nn.utils.rnn.pad_sequence(rows, batch_first=True))

    def _framed(self, samples: Tensor) -> Tensor:
        standard = functional.layer_norm(samples, samples.shape[1:], eps=1e-12)
        return self.logits(functional.pad(standard, self.margins)).repeat_interleave(
            self.repeats, 1
        )


class ConvolutionalPhones(_Wav2Vec2Phones):
    """A linear layer on the frozen convolutional features."""

    def __init__(
        self, config: Mapping[str, Any], weights: Mapping[str, Tensor], phones: int
    ) -> None:
        super().__init__(config)
        self.encoder = Wav2Vec2FeatureEncoder(Wav2Vec2Config(**config))
        self.encoder.load_state_dict(weights)
        self.encoder.requires_grad_(False)
        width = config["conv_dim"][-1]
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, phones))

    def logits(self, samples: Tensor) -> Tensor:
        with torch.no_grad():
            features = self.encoder(samples)
        logits: Tensor = self.head(features.transpose(1, 2))
        return logits


class FrameClassifier(_Wav2Vec2Phones):
    """A checkpoint in the shape of `Wav2Vec2ForCTC` that labels every frame, with no blank."""

    def __init__(self, spec: ModelSpec) -> None:
        assert spec.encoder is not None
        config = fetch_json(spec.encoder, "config.json")
        super().__init__(config)
        self.model = Wav2Vec2ForCTC(Wav2Vec2Config(**config))
        weights = {}
        for name, value in pretrained_weights(spec.encoder).items():
            module, _, last = name.rpartition(".")
            weights[f"{module}.{_RENAMED.get(last, last)}"] = value
        missing = set(self.model.load_state_dict(weights, strict=False).missing_keys)
        if missing := missing - {"wav2vec2.masked_spec_embed"}:  # which only training uses
            raise ModelError(f"{spec.encoder} lacks weights, such as {min(missing)}")

    def logits(self, samples: Tensor) -> Tensor:
        logits: Tensor = self.model(samples).logits
        return logits
