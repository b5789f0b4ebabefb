"""Whisper in torch, for training, for GPUs, and for export to ONNX Runtime.

Its parameters have the names of the hub's checkpoints. Unlike the stock model, its encoder works on
any subset of the 1500 positions, each with a weight: see `features.layout`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from vhtools.acoustic.weights import read_weights
from vhtools.asr.checkpoint import Checkpoint
from vhtools.asr.options import CHOICES
from vhtools.errors import ModelError

# Keys and values of each layer in turn, each (batch, heads, positions, head width).
type Cache = Sequence[Tensor]


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.size = heads, width // heads
        self.q_proj, self.v_proj, self.out_proj = (nn.Linear(width, width) for _ in range(3))
        self.k_proj = nn.Linear(width, width, bias=False)

    def split(self, hidden: Tensor, batch: int) -> Tensor:
        return hidden.reshape(batch, -1, self.heads, self.size).transpose(1, 2)

    def keys_and_values(self, hidden: Tensor) -> list[Tensor]:
        return [self.split(each(hidden), hidden.shape[0]) for each in (self.k_proj, self.v_proj)]

    def forward(self, hidden: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
        query = self.split(self.q_proj(hidden), keys.shape[0])
        mixed = functional.scaled_dot_product_attention(query, keys, values, bias.to(query.dtype))
        return self._merge(mixed, hidden)

    def watched(
        self, hidden: Tensor, keys: Tensor, values: Tensor, bias: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The output and the attention weights. Consecutive rows (beams) may share their keys."""
        query = self.split(self.q_proj(hidden), keys.shape[0]) * self.size**-0.5
        weights = ((query @ keys.transpose(2, 3)).float() + bias).softmax(dim=3)
        return self._merge(weights.to(values.dtype) @ values, hidden), weights

    def _merge(self, mixed: Tensor, like: Tensor) -> Tensor:
        merged = mixed.transpose(1, 2).reshape(like.shape[0], -1, self.heads * self.size)
        output: Tensor = self.out_proj(merged)
        return output


class SelfAttention(Attention):
    def attend(self, hidden: Tensor, bias: Tensor) -> Tensor:
        output: Tensor = self(hidden, *self.keys_and_values(hidden), bias)
        return output


class _Layer(nn.Module):
    def __init__(self, config: Mapping[str, Any], part: str) -> None:
        super().__init__()
        width, heads = config["d_model"], config[f"{part}_attention_heads"]
        inner = config[f"{part}_ffn_dim"]
        self.self_attn_layer_norm, self.final_layer_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.self_attn = SelfAttention(width, heads)
        self.fc1, self.fc2 = nn.Linear(width, inner), nn.Linear(inner, width)
        if part == "decoder":
            self.encoder_attn_layer_norm = nn.LayerNorm(width)
            self.encoder_attn = Attention(width, heads)

    def feed_forward(self, hidden: Tensor) -> Tensor:
        output: Tensor = hidden + self.fc2(functional.gelu(self.fc1(self.final_layer_norm(hidden))))
        return output


class Whisper(nn.Module):
    def __init__(self, config: Mapping[str, Any], alignment_heads: Sequence[Sequence[int]]) -> None:
        super().__init__()
        width = config["d_model"]
        self.alignment_heads = alignment_heads
        self.encoder: Any = nn.Module()
        self.decoder: Any = nn.Module()
        self.encoder.conv1 = nn.Conv1d(config["num_mel_bins"], width, 3, padding=1)
        self.encoder.conv2 = nn.Conv1d(width, width, 3, stride=2, padding=1)
        self.decoder.embed_tokens = _embedding(config["vocab_size"], width)
        for name, side in (("encoder", "source"), ("decoder", "target")):
            part = getattr(self, name)
            part.embed_positions = _embedding(config[f"max_{side}_positions"], width)
            part.layers = nn.ModuleList(
                _Layer(config, name) for _ in range(config[f"{name}_layers"])
            )
            part.layer_norm = nn.LayerNorm(width)

    @property
    def device(self) -> torch.device:
        return torch.device(self.decoder.embed_tokens.weight.device)

    def encode(self, mel: Tensor, sources: Tensor, places: Tensor, bias: Tensor) -> Tensor:
        """(batch, positions, width), from the fields of a `features.Batch`."""
        encoder = self.encoder
        hidden = functional.gelu(encoder.conv2(functional.gelu(encoder.conv1(mel)))).transpose(1, 2)
        hidden = hidden.gather(1, sources[:, :, None].expand(-1, -1, hidden.shape[2]))
        hidden = hidden + encoder.embed_positions(places)
        bias = bias[:, None, None]
        for layer in encoder.layers:
            hidden = hidden + layer.self_attn.attend(layer.self_attn_layer_norm(hidden), bias)
            hidden = layer.feed_forward(hidden)
        output: Tensor = encoder.layer_norm(hidden)
        return output

    def memory(self, encoded: Tensor) -> list[Tensor]:
        """What the decoder attends to."""
        attentions = (layer.encoder_attn for layer in self.decoder.layers)
        return [each for attention in attentions for each in attention.keys_and_values(encoded)]

    def decode(
        self, tokens: Tensor, memory: Cache, bias: Tensor, past: Cache = ()
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        """Go on from `past` with `tokens` (rows, length); each clip has equally many rows.

        Returns the last layer (rows, length, width), where the alignment heads look for the last
        token's successor (rows, heads, positions), and the next `past`.
        """
        decoder = self.decoder
        done = past[0].shape[2] if past else 0
        seen = torch.arange(done + tokens.shape[1], device=tokens.device)
        hidden = decoder.embed_tokens(tokens).float() + decoder.embed_positions(seen[done:])
        causal = (seen[None] > seen[done:, None]).float() * -1e4
        bias = bias[:, None, None]
        present, looks = [], []
        for number, layer in enumerate(decoder.layers):
            own = slice(2 * number, 2 * number + 2)
            normed = layer.self_attn_layer_norm(hidden)
            pair = layer.self_attn.keys_and_values(normed)
            if past:
                pair = [torch.cat(both, dim=2) for both in zip(past[own], pair, strict=True)]
            present += pair
            hidden = hidden + layer.self_attn.watched(normed, *pair, causal)[0]
            normed = layer.encoder_attn_layer_norm(hidden)
            heard, weights = layer.encoder_attn.watched(normed, *memory[own], bias)
            hidden = layer.feed_forward(hidden + heard)
            looks += [
                weights[:, head].reshape(tokens.shape[0], tokens.shape[1], -1)[:, -1]
                for place, head in self.alignment_heads
                if place == number
            ]
        return decoder.layer_norm(hidden), torch.stack(looks, dim=1), present

    def logits(self, hidden: Tensor) -> Tensor:
        return functional.linear(hidden, self.decoder.embed_tokens.weight)

    def predict(self, hidden: Tensor, mask: Tensor, asked: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each row: the likeliest tokens, their log-probabilities, and those of `asked`."""
        scores = (self.logits(hidden).float() + mask).log_softmax(dim=1)
        best, tokens = scores.topk(CHOICES)
        return tokens, best, scores.gather(1, asked)


def load_whisper(checkpoint: Checkpoint, dtype: torch.dtype | None = torch.float32) -> Whisper:
    """The checkpoint's network, frozen. With no `dtype` it keeps that of the file."""
    with torch.device("meta"):
        network = Whisper(checkpoint.config, checkpoint.alignment_heads)
    weights = {
        name.removeprefix("model."): weight if dtype is None else weight.to(dtype)
        for path in checkpoint.weight_files()
        for name, weight in read_weights(path).items()
    }
    try:
        network.load_state_dict({name: weights[name] for name in network.state_dict()}, assign=True)
    except (KeyError, RuntimeError) as error:
        raise ModelError(f"the weights of {checkpoint.name} do not fit its config.json") from error
    return network.requires_grad_(False).eval()


def _embedding(count: int, width: int) -> nn.Embedding:
    # Without weights to start from, torch would import its compiler to draw them.
    return nn.Embedding.from_pretrained(torch.empty(count, width), freeze=False)
