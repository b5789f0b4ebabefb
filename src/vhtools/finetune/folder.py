"""The folder of a tuned model: a standard checkpoint, and nothing of the rows it learnt from."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import safetensors.torch
from torch import Tensor

from vhtools.acoustic.hub import fetch
from vhtools.asr.checkpoint import Checkpoint
from vhtools.asr.network import Whisper
from vhtools.errors import ModelError, UsageError, VhError
from vhtools.formats.atomic import atomic_path, atomic_write
from vhtools.formats.items import Record
from vhtools.formats.jsonl import plain

PROGRESS = "checkpoint.safetensors"
SUMMARY = "finetune.json"
_WEIGHTS = "model.safetensors"
_COPIED = (
    "preprocessor_config.json", "tokenizer_config.json", "added_tokens.json", "merges.txt",
    "normalizer.json", "special_tokens_map.json", "vocab.json",
)  # fmt: skip


def check_folder(folder: Path, checkpoint: Checkpoint) -> None:
    """Only an earlier result of fine-tuning may be replaced."""
    if folder.exists() and Path(checkpoint.name).exists() and folder.samefile(checkpoint.name):
        raise UsageError(f"{folder} is the model to start from, and will not be overwritten")
    names = (_WEIGHTS, "config.json", "generation_config.json", "tokenizer.json", *_COPIED)
    if not (folder / SUMMARY).exists():
        for path in (folder / name for name in names if (folder / name).exists()):
            raise UsageError(f"{path} is not from vh finetune, and will not be overwritten")
    nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise UsageError(f"cannot write to {folder}")


def companion_files(checkpoint: Checkpoint) -> dict[str, bytes]:
    """All that a checkpoint has besides its weights."""
    features = {
        "feature_extractor_type": "WhisperFeatureExtractor",
        "feature_size": checkpoint.bands,
    }
    files = {"preprocessor_config.json": _json(features)}
    for name in _COPIED:
        with suppress(ModelError):
            files[name] = fetch(checkpoint.name, name).read_bytes()
    config = {
        key: "float32" if key in ("dtype", "torch_dtype") else value
        for key, value in checkpoint.config.items()
        if key != "_name_or_path"
    }
    files |= {
        "config.json": _json(config),
        "tokenizer.json": checkpoint.tokenizer.to_str().encode(),
    }
    return files | (
        {"generation_config.json": _json(checkpoint.generation)} if checkpoint.generation else {}
    )


def save_model(
    network: Whisper, companions: Mapping[str, bytes], summary: Record, folder: Path
) -> None:
    """The weights go first and come back last, so that no kill leaves two models mixed."""
    (folder / _WEIGHTS).unlink(missing_ok=True)
    for name, content in {SUMMARY: _json(summary), **companions}.items():
        with atomic_write(folder / name) as stream:
            stream.write(content)
    weights = {f"model.{name}": each for name, each in network.state_dict().items()}
    save_tensors(weights, folder / _WEIGHTS)


def forget_progress(folder: Path) -> None:
    for leftover in (folder / PROGRESS, *folder.glob(".vh-*.part")):
        leftover.unlink(missing_ok=True)


def save_tensors(tensors: Mapping[str, Tensor], path: Path) -> None:
    with atomic_path(path) as temporary:
        mode = temporary.stat().st_mode
        on_cpu = {name: each.cpu().contiguous() for name, each in tensors.items()}
        try:
            safetensors.torch.save_file(on_cpu, temporary, {"format": "pt"})
        except safetensors.SafetensorError as error:
            raise VhError(f"{path} was not written: {error}") from error
        temporary.chmod(mode)


def _json(value: object) -> bytes:
    return json.dumps(plain(value), indent=2).encode() + b"\n"
