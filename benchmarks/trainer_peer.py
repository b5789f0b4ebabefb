"""An epoch of the stock Seq2SeqTrainer recipe: `trainer_peer.py MODEL MANIFEST`."""

import json
import sys
import tempfile
from pathlib import Path

import soundfile
import torch
import transformers

from vhtools.finetune.lessons import half_precision
from vhtools.finetune.options import FinetuneOptions


def train(name, rows, size, device, callbacks=None):
    """In the same mixed precision as vh, with the features made beforehand."""
    processor = transformers.WhisperProcessor.from_pretrained(
        name, language="en", task="transcribe"
    )
    examples = [
        {
            "input_features": processor(
                soundfile.read(row["audio"])[0], sampling_rate=16000
            ).input_features[0],
            "labels": processor.tokenizer(row["text"].capitalize()).input_ids[1:],
        }
        for row in rows
    ]

    def collate(batch):
        features = [torch.as_tensor(row["input_features"]) for row in batch]
        labels = [torch.tensor(row["labels"]) for row in batch]
        return {
            "input_features": torch.stack(features),
            "labels": torch.nn.utils.rnn.pad_sequence(labels, True, -100),
        }

    with tempfile.TemporaryDirectory() as scratch:
        settings = transformers.Seq2SeqTrainingArguments(
            scratch, per_device_train_batch_size=size, num_train_epochs=1, learning_rate=1e-5,
            bf16=half_precision(device) == torch.bfloat16,
            fp16=half_precision(device) == torch.float16,
            use_cpu=device == "cpu", save_strategy="no", report_to=[], disable_tqdm=True,
        )  # fmt: skip
        model = transformers.WhisperForConditionalGeneration.from_pretrained(name)
        transformers.Seq2SeqTrainer(model, settings, collate, examples, callbacks=callbacks).train()


if __name__ == "__main__":
    manifest = map(json.loads, Path(sys.argv[2]).read_text().splitlines())
    train(sys.argv[1], manifest, FinetuneOptions.batch_size, "cpu")
