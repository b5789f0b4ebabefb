"""Audio files as blocks of (frames, channels) floats: libsndfile, or FFmpeg where it falls short.

Both libraries hand over what there is of a file that was cut off, so the checks for that are here.
"""

import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import soundfile

from vhtools.errors import InputError
from vhtools.formats.units import Samples, to_samples

BLOCK_FRAMES = 1 << 18
CUT_OFF = "cut off: the file ends before its audio does"

# Playlists and other formats that name further files or addresses are left out.
_DEMUXERS = (
    "aac,ac3,amr,ape,asf,avi,caf,flac,flv,matroska,mov,mp3,mpeg,mpegts,nistsphere,ogg,wav,wv"
)
_UNKNOWN_FRAMES = 2**63 - 1
_MALFORMED = 3  # libsndfile's SF_ERR_MALFORMED_FILE


class Recording(Protocol):
    rate: int
    channels: int
    frames: int | None
    """None unless the exact length is known before decoding."""

    def blocks(self, first: int, last: int | None) -> Iterator[Samples]:
        """Frames `first` up to `last`, or up to the end if that comes sooner."""

    def close(self) -> None: ...


@contextmanager
def open_recording(path: Path) -> Iterator[Recording]:
    """Open any audio file. Whatever goes wrong with it, now or later, is an `InputError`."""
    try:
        with closing(_choose_decoder(path)) as recording:
            yield recording
    except soundfile.LibsndfileError as error:
        raise InputError(f"damaged or cut off ({error.error_string})") from error
    except OSError as error:
        raise InputError(error.strerror or str(error)) from error


def _choose_decoder(path: Path) -> Recording:
    with path.open("rb") as stream:
        head = stream.read(1024)
    if not head:
        raise InputError("the file is empty")
    if path.suffix.lower() == ".raw":
        raise InputError("headerless audio has no sample rate; convert it to wav")
    # libsndfile guesses the length of an MP3 and stops there, and garbles one read in blocks.
    if re.match(rb"ID3|\xff[\xe0-\xff]", head) or (
        path.suffix.lower() == ".mp3" and not head.startswith((b"RIFF", b"OggS"))
    ):
        return _FfmpegRecording(path)
    # Of several Ogg streams in a chain, it would read only the first.
    if head.startswith(b"OggS") and _last_ogg_serial(path) != head[14:18]:
        return _FfmpegRecording(path)
    if _outruns_wav_header(path, head):
        return _FfmpegRecording(path, ignore_length="1")
    try:
        file = soundfile.SoundFile(os.fsencode(path))
    except soundfile.LibsndfileError as error:
        if error.code == _MALFORMED and head.startswith(b"caff"):
            raise
        return _FfmpegRecording(path)
    if _is_cut_off(file, head):
        file.close()
        raise InputError(CUT_OFF)
    if file.frames == _UNKNOWN_FRAMES or file.format == "RAW" or "MPEG" in file.subtype:
        file.close()
        return _FfmpegRecording(path)
    return _SndfileRecording(file)


def _last_ogg_serial(path: Path) -> bytes:
    """The serial number of the last page, which must be whole and must end its stream."""
    with path.open("rb") as stream:
        stream.seek(max(path.stat().st_size - (1 << 17), 0))
        tail = stream.read()
    page = tail[tail.rfind(b"OggS\0") :]
    if len(page) < 27:
        raise InputError(CUT_OFF)
    ends_stream, header_size = page[5] & 4, 27 + page[26]
    if not ends_stream or len(page) < header_size + sum(page[27:header_size]):
        raise InputError(CUT_OFF)
    return page[14:18]


def _outruns_wav_header(path: Path, head: bytes) -> bool:
    """Whether samples go on past the length in the header, written before it was known."""
    if not head.startswith(b"RIFF"):
        return False
    declared = int.from_bytes(head[4:8], "little")
    with path.open("rb") as stream:
        stream.seek(8 + declared + declared % 2)
        rest = stream.read(1024)
    if rest.startswith(b"RIFF"):
        raise InputError("several wav files joined end to end; give them as separate inputs")
    return len(rest) == 1024 and not rest.lower().startswith((b"id3", b"list"))


def _is_cut_off(file: soundfile.SoundFile, head: bytes) -> bool:
    """Compare the header with the file, mostly through libsndfile's log of parsing it."""
    if count := re.search(rb"(?s)\ANIST_1A.*?sample_count -i (\d+)", head):
        return file.frames < int(count[1])
    sizes = re.findall(
        r"(?m)^ *(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)",
        file.extra_info,
    )
    return any(
        int(declared) > int(found) + 1 and not _is_placeholder(int(declared))
        for declared, found in sizes
    )


def _is_placeholder(size: int) -> bool:
    """Whether this is one of the lengths that sox, ffmpeg and recorders write to a pipe."""
    return any(abs(size - mark) <= 1 << 16 for mark in (0x7F000000, 2**31, 2**32, 2**63))


class _SndfileRecording:
    def __init__(self, file: soundfile.SoundFile) -> None:
        self._file = file
        self.rate: int = file.samplerate
        self.channels: int = file.channels
        self.frames: int | None = file.frames

    def blocks(self, first: int, last: int | None) -> Iterator[Samples]:
        last = self._file.frames if last is None else min(last, self._file.frames)
        if self._file.subtype not in ("FLOAT", "DOUBLE"):
            return self._read(first, last)
        # Some programs store floats on the scale of the integers that they came from.
        peak = max((float(np.abs(block).max()) for block in self._read(first, last)), default=0)
        if not 16 < peak < np.inf:
            return self._read(first, last)
        scale = next((full for full in (2.0**15, 2.0**23, 2.0**31) if peak <= 2 * full), peak)
        return (block / scale for block in self._read(first, last))

    def _read(self, first: int, last: int) -> Iterator[Samples]:
        if first >= last:
            return
        if not self._file.seekable():  # GSM and some ADPCM
            for start in range(0, first, BLOCK_FRAMES):
                self._file.read(min(BLOCK_FRAMES, first - start), "int16")
        elif self._file.tell() != first:
            self._file.seek(first)
        for start in range(first, last, BLOCK_FRAMES):
            wanted = min(BLOCK_FRAMES, last - start)
            block = self._file.read(wanted, "float32", always_2d=True)
            if len(block) < wanted:
                raise InputError(CUT_OFF)
            yield block

    def close(self) -> None:
        self._file.close()


class _FfmpegRecording:
    frames: int | None = None

    def __init__(self, path: Path, **demuxer_options: str) -> None:
        import av

        options = {"protocol_whitelist": "file", "format_whitelist": _DEMUXERS, **demuxer_options}
        try:
            self._container = av.open(f"file:{path}", container_options=options)
        except av.FFmpegError as error:
            raise InputError("not audio in a known format, or cut off in its header") from error
        streams = [s for s in self._container.streams.audio if s.cctx and s.cctx.rate]
        if not streams:
            self.close()
            raise InputError("not audio: the file has no sound track that can be decoded")
        self._stream: Any = streams[0]
        self._origin = float((self._stream.start_time or 0) * (self._stream.time_base or 0))
        self.rate: int = self._stream.cctx.rate
        self.channels: int = self._stream.cctx.channels

    def blocks(self, first: int, last: int | None) -> Iterator[Samples]:
        import av

        packer = av.AudioResampler("flt", rate=self.rate, frame_size=BLOCK_FRAMES // 4)
        try:
            position, frames = self._seek(first)
            for frame in chain(frames, [None]):
                for packed in packer.resample(frame):
                    block = np.asarray(packed.to_ndarray(), np.float32).reshape(packed.samples, -1)
                    stop = None if last is None else last - position
                    if len(part := block[max(first - position, 0) : stop]):
                        yield part
                    position += len(block)
                    if last is not None and position >= last:
                        return
        except (av.FFmpegError, ValueError) as error:
            raise InputError("damaged or cut off: part of the audio cannot be decoded") from error

    def _seek(self, first: int) -> tuple[int, Iterator[Any]]:
        """A position at or before `first`, and the decoded frames from there on."""
        target = first / self.rate - 1  # lossy decoders need a run-up
        if target <= 0:
            return 0, self._decode()
        ticks = int((self._origin + target) / self._stream.time_base)
        self._container.seek(ticks, stream=self._stream)
        frames = self._decode()
        if (frame := next(frames, None)) is None:
            return first, frames
        if frame.time is None or frame.time - self._origin > target + 1:
            raise InputError("cannot find a span in this file; convert it to wav or flac")
        return to_samples(frame.time - self._origin, self.rate), chain([frame], frames)

    def _decode(self) -> Iterator[Any]:
        import av

        # Tags between or after the frames of an MP3 look like damaged packets.
        forgiven = 4 if self._container.format.name == "mp3" else 0
        reached = None
        for packet in self._container.demux(self._stream):
            try:
                frames = packet.decode()
            except av.InvalidDataError:
                if not forgiven:
                    raise
                forgiven -= 1
                continue
            for frame in frames:
                reached = (frame.time or 0) + frame.samples / frame.rate
                yield frame
        if reached is not None and reached < self._declared_end() - 0.25:
            raise InputError(CUT_OFF)

    def _declared_end(self) -> float:
        """The end time that the header states; 0 where FFmpeg could only estimate one."""
        name = self._container.format.name.split(",")[0]
        # An MP3 starts after 0 only if it has the encoder's header, which also counts its frames.
        if name in ("mov", "flac", "nistsphere") or (name == "mp3" and self._origin > 0):
            return float((self._stream.duration or 0) * self._stream.time_base)
        if name == "matroska" and len(self._container.streams) == 1:
            return (self._container.duration or 0) / 1e6
        return 0.0

    def close(self) -> None:
        self._container.close()
