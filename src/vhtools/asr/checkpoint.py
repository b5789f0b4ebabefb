"""A Whisper checkpoint in the format of transformers: its files, sizes and special tokens."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from vhtools.acoustic.hub import fetch, fetch_json
from vhtools.errors import InputError, ModelError
from vhtools.formats.stamps import file_states
from vhtools.phonetics.inventory import base_language

_WEIGHTS = (
    "model.safetensors", "model.safetensors.index.json",
    "pytorch_model.bin", "pytorch_model.bin.index.json",
)  # fmt: skip
_SPECIAL = ("endoftext", "startoftranscript", "startofprev", "transcribe", "notimestamps")
_MOST_ALIGNMENT_HEADS = 32


class Checkpoint:
    def __init__(self, name: str) -> None:
        """`name` is a folder, or a model's name on the hub."""
        self.name = name
        self.config = fetch_json(name, "config.json")
        if self.config.get("model_type") != "whisper":
            raise ModelError(f"{name} is not a Whisper model in the format of transformers")
        self.generation = (
            fetch_json(name, "generation_config.json") if self.has("generation_config.json") else {}
        )
        self.tokenizer = self._read_tokenizer()
        self.tokenizer.encode_special_tokens = True  # "<|endoftext|>" in a user's text stays text
        self.end, self.start, self.previous, self.transcribe, self.no_times = map(
            self._special, _SPECIAL
        )
        self.no_speech, self.first_time = self.no_times - 1, self.no_times + 1
        self.bands: int = self.config["num_mel_bins"]
        self.context: int = self.config["max_target_positions"]
        # The tokens from the start token to "translate" are the languages.
        tokens = range(self.start + 1, self.transcribe - 1)
        is_multilingual = self.generation.get("is_multilingual", self.config["vocab_size"] > 51864)
        self.languages: dict[str, int] = {
            self.tokenizer.id_to_token(token)[2:-2]: token for token in tokens if is_multilingual
        }

    def has(self, file: str) -> bool:
        try:
            fetch(self.name, file)
        except ModelError as error:
            if error.__cause__:  # the hub did not answer, which says nothing about the file
                raise
            return False
        return True

    def weight_files(self) -> list[Path]:
        path = fetch(self.name, *_WEIGHTS)
        if path.suffix != ".json":
            return [path]
        shards = set(fetch_json(self.name, path.name)["weight_map"].values())
        return [fetch(self.name, Path(shard).name) for shard in sorted(shards)]

    @cached_property
    def identity(self) -> str:
        """Changes whenever the weights do."""
        files = self.weight_files()
        about = ([path.resolve() for path in files], file_states(files), self.alignment_heads)
        return hashlib.sha256(repr((about, self.config)).encode()).hexdigest()[:16]

    @cached_property
    def alignment_heads(self) -> list[tuple[int, int]]:
        """The (layer, head) pairs whose attention follows the words; else a late sample of all."""
        layers, heads = self.config["decoder_layers"], self.config["decoder_attention_heads"]
        named = [(at, head) for at, head in self.generation.get("alignment_heads") or ()]
        if named and all(at < layers and head < heads for at, head in named):
            return named
        late = [(at, head) for at in range(layers // 2, layers) for head in range(heads)]
        return late[:: -(-len(late) // _MOST_ALIGNMENT_HEADS)]

    @cached_property
    def suppressed(self) -> list[int]:
        """The symbols that annotate rather than transcribe, such as brackets and notes."""
        listed = self.generation.get("suppress_tokens") or self.config.get("suppress_tokens") or ()
        return [token for token in listed if 0 <= token < self.end]

    def language_of(self, code: object) -> str | None:
        """The model's name for a row's language, or None if it is to be detected."""
        language = base_language(str(code or "und").strip())
        if language == "und":
            return None if self.languages else "en"
        if language not in (self.languages or ["en"]):
            raise InputError(f"{self.name} has no language {code!r}; use a code such as en or es")
        return language

    def task(self, language: str, timed: bool = False) -> list[int]:
        """The tokens between the start token and the text."""
        chosen = [self.languages[language], self.transcribe] if self.languages else []
        return chosen if timed else [*chosen, self.no_times]

    def encode(self, text: str) -> list[int]:
        """The tokens of a text as Whisper writes it, after a space."""
        text = " ".join(text.encode(errors="replace").decode().split())
        return list(self.tokenizer.encode(f" {text}", add_special_tokens=False).ids) if text else []

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self.tokenizer.decode(list(tokens)))

    def _special(self, name: str) -> int:
        if (token := self.tokenizer.token_to_id(f"<|{name}|>")) is None:
            raise ModelError(f"the tokenizer of {self.name} has no <|{name}|>")
        return int(token)

    def _read_tokenizer(self) -> Any:
        path = fetch(self.name, "tokenizer.json", "vocab.json")
        try:
            if path.name == "tokenizer.json":
                return Tokenizer.from_file(str(path))
            from transformers import WhisperTokenizer

            for name in ("merges.txt", "added_tokens.json"):
                fetch(self.name, name)
            return WhisperTokenizer.from_pretrained(path.parent).backend_tokenizer
        except Exception as error:  # tokenizers raises no narrower class
            raise ModelError(f"cannot read the tokenizer of {self.name}: {error}") from error
