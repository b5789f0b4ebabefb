"""Synthetic recordings and posteriograms for the tests of the shared machinery."""

import io
from pathlib import Path

import av
import numpy as np
import soundfile

from vhtools.formats.items import Item
from vhtools.formats.npy import write_npy
from vhtools.formats.posteriograms import Posteriogram


def chirp(seconds: float = 1.0, rate: int = 16000) -> np.ndarray:
    """A rising tone, so that every instant differs from every other."""
    time = np.arange(round(seconds * rate)) / rate
    return (0.3 * np.sin(2 * np.pi * (200 * time + 100 * time**2))).astype(np.float32)


def write_wav(path: Path, seconds: float = 1.0) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, chirp(seconds), 16000)
    return path


def encode(path: Path, codec: str, seconds: float = 3.0, **container_options: str) -> Path:
    with av.open(str(path), "w", container_options=container_options) as container:
        stream = container.add_stream(codec, rate=48000, layout="mono")
        frame = av.AudioFrame.from_ndarray(chirp(seconds, 48000)[None], "flt", "mono")
        frame.rate, frame.pts = 48000, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def random_posteriogram(rng: np.random.Generator, frames: int = 100) -> Posteriogram:
    return Posteriogram(
        rng.dirichlet(np.ones(3), frames).astype(np.float32),
        ("sil", "ɲ", "tʃ"),
        duration=frames / 100,
        model="test",
        tracks={"log_normaliser": rng.normal(5, 3, frames).astype(np.float32)},
        language="es",
    )


def npy_bytes(*items: Item) -> bytes:
    stream = io.BytesIO()
    write_npy(items, stream)
    return stream.getvalue()


def random_text(rng: np.random.Generator) -> str:
    """Text full of what breaks tables: separators, quotes, line breaks, IPA and formulas."""
    pieces = [*"ab07 ,;\t\n\r\"'=+-@|ñʃ€", "SUM(", "\u2028"]
    return "".join(rng.choice(pieces, rng.integers(1, 8)))
