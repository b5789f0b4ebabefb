"""BERTScore (Zhang and others, 2020), without idf weights or rescaling."""

import logging
import math

import torch
from tokenizers import Tokenizer
from torch import Tensor

from vhtools.acoustic.devices import choose_device, core_count
from vhtools.acoustic.hub import fetch
from vhtools.errors import ModelError

_DEPTH = 0.75  # layer 9 of 12, which its authors chose for multilingual BERT
_MOST_TOKENS = 512

logger = logging.getLogger(__name__)


class BertScore:
    def __init__(self, model: str, device: str) -> None:
        import transformers

        # torch's default follows --threads, through OMP_NUM_THREADS, but not the CPU quota.
        torch.set_num_threads(min(torch.get_num_threads(), core_count()))
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        names = ("tokenizer.json", "config.json", "model.safetensors")
        tokenizer, config, _ = (fetch(model, name) for name in names)
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        try:
            network = transformers.AutoModel.from_pretrained(
                config.parent, use_safetensors=True, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            raise ModelError(f"cannot load {model}: {error}") from error
        self._network = network.to(choose_device(device)).eval()

    def __call__(self, reference: str, transcript: str) -> list[float]:
        """Precision, recall and F1: each token is matched with its likest in the other text."""
        tokens = [self._tokenizer.encode(text).ids for text in (reference, transcript)]
        if max(map(len, tokens)) > _MOST_TOKENS:
            logger.warning("a row of over %d tokens is left out of BERTScore", _MOST_TOKENS)
            return [math.nan] * 3
        said, heard = map(self._embed, tokens)
        if min(len(said), len(heard)) <= 2:  # only the tokens that open and close a text
            return [0.0] * 3
        cosines = heard @ said.T
        precision, recall = (float(cosines.amax(dim=axis)[1:-1].mean()) for axis in (1, 0))
        return [precision, recall, 2 * precision * recall / (precision + recall)]

    @torch.no_grad()
    def _embed(self, tokens: list[int]) -> Tensor:
        given = torch.tensor([tokens], device=self._network.device)
        layers = self._network(given, output_hidden_states=True).hidden_states
        return torch.nn.functional.normalize(layers[round(_DEPTH * (len(layers) - 1))][0], dim=1)
