"""Building, saving and loading phone networks of every kind."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace

import safetensors.torch
import torch
from torch import Tensor

from vhtools.acoustic.hub import fetch_json
from vhtools.acoustic.outputs import PhoneNetwork
from vhtools.acoustic.spec import (
    MFCC_GMM,
    WAV2VEC2_CLASSIFIER,
    WEIGHTS_FILE,
    WHISPER,
    ModelSpec,
)
from vhtools.acoustic.weights import pretrained_weights, read_weights
from vhtools.acoustic.whisper import WhisperPhones, merge_low_rank_weights
from vhtools.errors import ModelError
from vhtools.formats.atomic import atomic_write


def digest(weights: Mapping[str, Tensor]) -> str:
    """A hash of the values, whatever the file or the precision that they were stored in."""
    hashed = hashlib.sha256()
    for name in sorted(weights):
        hashed.update(name.encode())
        hashed.update(weights[name].detach().float().cpu().contiguous().numpy().data)
    return hashed.hexdigest()


def new_network(spec: ModelSpec) -> tuple[PhoneNetwork, str | None]:
    """An untrained network on its pretrained encoder, and that encoder's digest."""
    if spec.kind == MFCC_GMM:
        from vhtools.acoustic.mixture import MixturePhones

        return MixturePhones(len(spec.labels)), None
    assert spec.encoder is not None
    config = fetch_json(spec.encoder, "config.json")
    expected = "whisper" if spec.kind == WHISPER else "wav2vec2"
    if config.get("model_type") != expected:
        raise ModelError(f"{spec.encoder} is not a {expected} model")
    if spec.kind == WHISPER:
        layer_count = spec.encoder_layers or config["encoder_layers"]
        if layer_count > config["encoder_layers"]:
            raise ModelError(
                f"{spec.encoder} has {config['encoder_layers']} encoder layers, not {layer_count}"
            )
        weights = {
            name: value
            for name, value in pretrained_weights(spec.encoder, "encoder.").items()
            if not name.startswith("layers.") or int(name.split(".")[1]) < layer_count
        }
        config["encoder_layers"] = layer_count
        network = WhisperPhones(config, weights, len(spec.labels), len(spec.languages))
        return network, digest(weights)

    from vhtools.acoustic.wav2vec2 import ConvolutionalPhones

    weights = pretrained_weights(spec.encoder, "feature_extractor.")
    return ConvolutionalPhones(config, weights, len(spec.labels)), digest(weights)


def load_initial_weights(
    network: PhoneNetwork, spec: ModelSpec, initial: ModelSpec
) -> dict[str, Tensor]:
    """Copy into `network` the weights of the model `initial` that fit it, and return them.

    Adaptations of another encoder do not fit, and nor does a classifier of other languages.
    """
    excluded = ["encoder."] * (spec.encoder != initial.encoder)
    excluded += ["languages."] * (spec.languages != initial.languages)
    shapes = {name: value.shape for name, value in network.own_weights().items()}
    weights = {
        name: value
        for name, value in read_weights(initial.folder / WEIGHTS_FILE).items()
        if shapes.get(name) == value.shape and not name.startswith(tuple(excluded))
    }
    network.load_state_dict(weights, strict=False)
    return weights


def save_weights(trained: Mapping[str, Tensor], spec: ModelSpec) -> ModelSpec:
    """Write the model's directory, and return its description with its new identity."""
    precision = torch.float16 if spec.kind == WHISPER else torch.float32
    weights = {
        name: value.detach().to("cpu", precision).contiguous() for name, value in trained.items()
    }
    with atomic_write(spec.folder / WEIGHTS_FILE) as file:
        file.write(safetensors.torch.save(weights))
    spec = replace(spec, identity=_identity(spec, weights))
    spec.save()
    return spec


def load_network(spec: ModelSpec) -> PhoneNetwork:
    """A trained network, ready to run."""
    if spec.kind == WAV2VEC2_CLASSIFIER:
        from vhtools.acoustic.wav2vec2 import FrameClassifier

        return FrameClassifier(spec).eval()
    network, encoder_digest = new_network(spec)
    if encoder_digest != spec.encoder_digest:
        raise ModelError(
            f"{spec.encoder} is not the encoder that this phone model was trained on; "
            "if its download was damaged, remove it from the Hugging Face cache and run again"
        )
    weights = read_weights(spec.folder / WEIGHTS_FILE)
    if _identity(spec, weights) != spec.identity:
        raise ModelError(f"{spec.folder / WEIGHTS_FILE} is damaged, or belongs to another model")
    network.load_state_dict(weights, strict=False)
    merge_low_rank_weights(network)
    return network.eval()


def _identity(spec: ModelSpec, weights: Mapping[str, Tensor]) -> str:
    return f"{spec.kind}-{digest(weights)[:16]}"
