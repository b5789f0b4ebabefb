"""Describing a wav2vec2 frame classifier that was trained elsewhere."""

import hashlib

from vhtools.acoustic.hub import PRETRAINED_FILES, fetch, fetch_json
from vhtools.acoustic.spec import WAV2VEC2_CLASSIFIER, ModelSpec
from vhtools.errors import ModelError
from vhtools.phonetics.inventory import PHONES, SILENCE, canonical_labels, find_phone

_CHARSIU_TOKENIZER, _CHARSIU_LABELS = "charsiu/tokenizer_en_cmu", 42


def describe_classifier(model: str) -> ModelSpec:
    config = fetch_json(model, "config.json")
    if config.get("model_type") != "wav2vec2":
        raise ModelError(f"{model} is neither from `vh train phones` nor a wav2vec2 classifier")
    count = config["vocab_size"]
    names = [config.get("id2label", {}).get(str(number), "LABEL_") for number in range(count)]
    if any(name.startswith("LABEL_") for name in names):
        names = _vocabulary(model, count)
    labels = canonical_labels(names)
    if SILENCE not in map(find_phone, names) or "|" in names or not set(labels) & set(PHONES[1:]):
        raise ModelError(
            f"{model} does not label each frame with a phone or silence; "
            "it looks like a recogniser with a CTC blank"
        )
    with fetch(model, *PRETRAINED_FILES).open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return ModelSpec(
        WAV2VEC2_CLASSIFIER,
        tuple(
            name if label == SILENCE and not find_phone(name) else label  # [PAD] keeps its name
            for name, label in zip(names, labels, strict=True)
        ),
        encoder=model,
        identity=f"{WAV2VEC2_CLASSIFIER}-{digest[:16]}",
    )


def _vocabulary(model: str, count: int) -> list[str]:
    """The model's own vocab.json, or else Charsiu's, which keeps it in another repository."""
    try:
        numbers = fetch_json(model, "vocab.json")
    except ModelError as missing:
        if count != _CHARSIU_LABELS:
            raise
        try:
            numbers = fetch_json(_CHARSIU_TOKENIZER, "vocab.json")
        except ModelError as error:
            raise ModelError(f"{missing}, and {error}") from error
    names = {number: name for name, number in numbers.items()}
    if not names.keys() >= set(range(count)):
        raise ModelError(f"{model} has {count} outputs, but its vocab.json names {len(names)}")
    return [names[number] for number in range(count)]
