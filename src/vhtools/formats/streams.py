"""Recognising what a pipe or a file holds, without losing its first bytes."""

import io
import re
from typing import IO, Any, BinaryIO, Literal

type Content = Literal["audio", "manifest", "npy"]

_HEAD_BYTES = 16


def peek(stream: io.BufferedIOBase) -> tuple[bytes, BinaryIO]:
    """The first bytes that arrive, and a stream that starts with them again."""
    head = b""
    while len(head) < _HEAD_BYTES and (block := stream.read1(4096)):
        head += block
    return head, io.BufferedReader(_Replay(head, stream), 1 << 16)


def recognise(head: bytes) -> Content:
    if head.startswith(b"\x93NUM"):
        return "npy"
    if head.startswith((b"PK\x03\x04", b"\xff\xfe", b"\xfe\xff")):  # xlsx, UTF-16
        return "manifest"
    is_audio = re.match(rb"NIST_1A|#!AMR|\xff", head) or re.search(rb"[\0-\x08]", head)
    return "audio" if is_audio else "manifest"


def spool(stream: BinaryIO) -> IO[bytes]:
    """Copy the rest of a stream to a private file, which is deleted with the returned object."""
    import shutil
    import tempfile

    file = tempfile.NamedTemporaryFile(prefix="vh-")  # noqa: SIM115
    shutil.copyfileobj(stream, file)
    file.flush()
    return file


class _Replay(io.RawIOBase):
    def __init__(self, head: bytes, rest: io.BufferedIOBase) -> None:
        self._head = io.BytesIO(head)
        self._rest = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        # read1 returns what has arrived; readinto1 can wait for more.
        data = self._head.read(len(buffer)) or self._rest.read1(min(len(buffer), 1 << 20))
        buffer[: len(data)] = data
        return len(data)
