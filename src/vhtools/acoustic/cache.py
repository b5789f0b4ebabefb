"""What is downloaded or prepared on first use, and where it is kept."""

from collections.abc import Iterator
from pathlib import Path

from vhtools.acoustic.exports import cache_folder
from vhtools.formats.items import Record

# In the names of the hub's models that vh can use.
_ENCODERS = ("whisper", "wav2vec2", "charsiu", "bert-base-multilingual")


def cached_models() -> Iterator[Record]:
    """The downloads in Hugging Face's cache, and then the exports in that of vh."""
    from huggingface_hub import constants

    for folder in sorted(Path(constants.HF_HUB_CACHE).glob("models--*")):
        name = folder.name.removeprefix("models--").replace("--", "/")
        if any(each in name.lower() for each in _ENCODERS):
            yield _described(name, "download", folder)
    for path in sorted([*cache_folder().glob("*-ort*.onnx"), *cache_folder().glob("whisper/*")]):
        yield _described(path.name.removesuffix(".onnx"), "export", path)


def _described(name: str, kind: str, path: Path) -> Record:
    files = {each.resolve() for each in (path, *path.rglob("*")) if each.is_file()}
    size = round(sum(each.stat().st_size for each in files) / 1e6, 1)
    return {"id": name, "kind": kind, "megabytes": size, "path": str(path)}
