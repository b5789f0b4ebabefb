"""Whisper's encoder on just the frames that exist, and the phone network built on it."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrize

from vhtools.acoustic.frontend import LogMel, frame_mask
from vhtools.acoustic.outputs import TRACK_COUNT, Outputs, PhoneNetwork

_RANK = 48
_DROPOUT = 0.1
_HEAD_WIDTH = 192
_DILATIONS = (1, 2, 4, 8, 1, 1)
_TAPS = 3  # encoder layers that the head reads, evenly spaced up to the last
_LARGEST_SHIFT = 300  # positions; training starts anywhere up to here, to unlearn absolute time


class _Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.shape = (heads, width // heads)
        self.q_proj, self.v_proj, self.out_proj = (nn.Linear(width, width) for _ in range(3))
        self.k_proj = nn.Linear(width, width, bias=False)

    def forward(self, hidden: Tensor, mask: Tensor | None) -> Tensor:
        query, key, value = (
            projection(hidden).view(hidden.shape[0], -1, *self.shape).transpose(1, 2)
            for projection in (self.q_proj, self.k_proj, self.v_proj)
        )
        mixed = functional.scaled_dot_product_attention(query, key, value, attn_mask=mask)
        output: Tensor = self.out_proj(mixed.transpose(1, 2).flatten(2))
        return output


class _Layer(nn.Module):
    def __init__(self, width: int, heads: int, inner: int) -> None:
        super().__init__()
        self.self_attn_layer_norm, self.final_layer_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.self_attn = _Attention(width, heads)
        self.fc1, self.fc2 = nn.Linear(width, inner), nn.Linear(inner, width)
        self.dropout = nn.Dropout(_DROPOUT)

    def forward(self, hidden: Tensor, mask: Tensor | None) -> Tensor:
        hidden = hidden + self.dropout(self.self_attn(self.self_attn_layer_norm(hidden), mask))
        inner = functional.gelu(self.fc1(self.final_layer_norm(hidden)))
        output: Tensor = hidden + self.dropout(self.fc2(inner))
        return output


class WhisperEncoder(nn.Module):
    """Its parameters have the names of the hub's checkpoints."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()
        width = config["d_model"]
        self.conv1 = nn.Conv1d(config["num_mel_bins"], width, 3, padding=1)
        self.conv2 = nn.Conv1d(width, width, 3, stride=2, padding=1)
        self.embed_positions = nn.Embedding(config["max_source_positions"], width)
        self.layers = nn.ModuleList(
            _Layer(width, config["encoder_attention_heads"], config["encoder_ffn_dim"])
            for _ in range(config["encoder_layers"])
        )

    def forward(self, log_mel: Tensor, mask: Tensor | None) -> list[Tensor]:
        """Every layer's output, (batch, frames / 2, width)."""
        hidden = _masked(functional.gelu(self.conv1(log_mel)), mask)
        hidden = functional.gelu(self.conv2(hidden)).transpose(1, 2)
        is_learning = self.training and any(each.requires_grad for each in self.parameters())
        shift = int(torch.randint(_LARGEST_SHIFT, ())) if is_learning else 0
        hidden = hidden + self.embed_positions.weight[shift : shift + hidden.shape[1]]
        outputs = []
        for layer in self.layers:
            hidden = layer(hidden, None if mask is None else mask[:, None, :, ::2])
            outputs.append(hidden)
        return outputs


class _LowRankChange(nn.Module):
    def __init__(self, rows: int, columns: int) -> None:
        super().__init__()
        self.up = nn.Parameter(torch.zeros(rows, _RANK))
        self.down = nn.Parameter(torch.randn(_RANK, columns) / columns**0.5)

    def forward(self, weight: Tensor) -> Tensor:
        return weight + (self.up @ self.down).view_as(weight)


class _Block(nn.Module):
    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(_HEAD_WIDTH)
        self.conv = nn.Conv1d(_HEAD_WIDTH, _HEAD_WIDTH, 3, padding=dilation, dilation=dilation)
        self.dropout = nn.Dropout(_DROPOUT)

    def forward(self, hidden: Tensor, mask: Tensor | None) -> Tensor:
        change = self.conv(_masked(self.norm(hidden).transpose(1, 2), mask)).transpose(1, 2)
        output: Tensor = hidden + self.dropout(functional.gelu(change))
        return output


class WhisperPhones(PhoneNetwork):
    """Low-rank changes to a frozen encoder, and a convolutional head at twice its frame rate.

    The head also sees the log-mel, for detail finer than the encoder's 20 ms.
    """

    def __init__(
        self, config: Mapping[str, Any], weights: Mapping[str, Tensor], phones: int, languages: int
    ) -> None:
        super().__init__()
        width, depth = config["d_model"], config["encoder_layers"]
        self.log_mel = LogMel(config["num_mel_bins"])
        with torch.device("meta"):
            self.encoder = WhisperEncoder(config)
        own = {name: weights[name].float() for name in self.encoder.state_dict()}
        self.encoder.load_state_dict(own, assign=True)
        self.encoder.embed_positions.requires_grad_(False)
        for module in list(self.encoder.modules()):
            if isinstance(module, nn.Linear | nn.Conv1d):
                change = _LowRankChange(len(module.weight), module.weight[0].numel())
                module.weight.requires_grad_(False)
                parametrize.register_parametrization(module, "weight", change)

        self.taps = [(depth * tap - 1) // _TAPS for tap in range(1, _TAPS + 1)]
        self.tap_norms = nn.ModuleList(nn.LayerNorm(width) for _ in self.taps)
        self.upsample = nn.Linear(_TAPS * width, 2 * _HEAD_WIDTH)
        self.detail = nn.Conv1d(config["num_mel_bins"], _HEAD_WIDTH, 3, padding=1)
        self.blocks = nn.ModuleList(_Block(dilation) for dilation in _DILATIONS)
        self.norm = nn.LayerNorm(_HEAD_WIDTH)
        self.phones = nn.Linear(_HEAD_WIDTH, phones)
        self.tracks = nn.Linear(_HEAD_WIDTH, TRACK_COUNT)
        self.languages = nn.Linear(width, languages)
        nn.init.constant_(self.tracks.bias, -2.5)

    def freeze_layers(self, layer_count: int) -> None:
        """Merge and freeze the encoder's convolutions and its `layer_count` lowest layers."""
        for module in (self.encoder.conv1, self.encoder.conv2, *self.encoder.layers[:layer_count]):
            merge_low_rank_weights(module.requires_grad_(False))

    def forward(self, samples: Tensor, frames: Tensor | None = None) -> Outputs:
        mask = None if frames is None else frame_mask(frames, self.frame_count(samples))
        log_mel = self.log_mel(samples, mask)
        log_mel = _masked(_disturbed(log_mel) if self.training else log_mel, mask)
        layers = self.encoder(log_mel, mask)
        taps = [norm(layers[tap]) for norm, tap in zip(self.tap_norms, self.taps, strict=True)]
        hidden = self.upsample(torch.cat(taps, dim=2)).view(samples.shape[0], -1, _HEAD_WIDTH)
        hidden = hidden + functional.gelu(self.detail(log_mel)).transpose(1, 2)
        for block in self.blocks:
            hidden = block(hidden, mask)
        hidden = self.norm(hidden)
        languages = self.languages(taps[-1]).repeat_interleave(2, dim=1)
        return Outputs(self.phones(hidden), self.tracks(hidden), languages)


def merge_low_rank_weights(network: nn.Module) -> None:
    for module in list(network.modules()):
        if parametrize.is_parametrized(module):
            parametrize.remove_parametrizations(module, "weight")


def _masked(channels: Tensor, mask: Tensor | None) -> Tensor:
    """Padding zeroed, so that a convolution sees a clip's end as it would without neighbours."""
    return channels if mask is None else channels * mask


def _disturbed(log_mel: Tensor) -> Tensor:
    """A random level, and two random runs of bands flattened to their mean."""
    batch, bands, _ = log_mel.shape
    level, centres, widths = torch.rand(3, batch, 1, 2, device=log_mel.device)
    places = torch.linspace(0, 1, bands, device=log_mel.device)[None, :, None]
    flattened = ((places - centres).abs() < 0.1 * widths - 0.03).any(dim=2, keepdim=True)
    log_mel = torch.where(flattened, log_mel.mean(dim=2, keepdim=True), log_mel)
    return log_mel + 0.4 * (level[:, :, :1] - 0.5)
