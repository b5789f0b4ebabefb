"""A folder of wav files to listen to, named by ids."""

import io
from dataclasses import replace
from pathlib import Path

from vhtools.formats.atomic import atomic_write
from vhtools.formats.items import Item
from vhtools.formats.outputs import InputFiles, OutputFolder
from vhtools.formats.paths import absolute
from vhtools.formats.units import Samples
from vhtools.formats.writers import JSONL


class ExcerptFolder:
    def __init__(self, path: Path) -> None:
        self._path, self._inputs = absolute(path), InputFiles()

    def save(self, item: Item, samples: Samples, rate: int, suffix: str = "") -> Path:
        import soundfile

        self._inputs.add(item.files)
        named = replace(JSONL, extension=f"{suffix}.wav")
        path = OutputFolder(self._path, named, self._inputs).path_for(item)
        soundfile.write(wav := io.BytesIO(), samples.clip(-1, 1), rate, "PCM_16", format="WAV")
        with atomic_write(path) as stream:
            stream.write(wav.getbuffer())
        return path
