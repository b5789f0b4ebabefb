"""Phones of any word in about a hundred languages, from the espeak-ng library in its wheel."""

import ctypes
import functools
import re
import threading

import espeakng_loader

from vhtools.errors import InputError, ModelError

# Constants of speak_lib.h.
_SYNCHRONOUS_OUTPUT = 2
_DO_NOT_EXIT = 0x8000
_UTF8 = 1
_RATE, _PITCH = 1, 3
_IPA_WITH_UNDERSCORES = 2 | ord("_") << 8

_lock = threading.Lock()  # the library keeps its voice and its result in globals
_voice: str | None = None


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(espeakng_loader.get_library_path())
    data = espeakng_loader.get_data_path()
    if library.espeak_Initialize(_SYNCHRONOUS_OUTPUT, 0, data.encode(), _DO_NOT_EXIT) < 0:
        raise ModelError(f"espeak-ng cannot read its data in {data}")
    library.espeak_TextToPhonemes.restype = ctypes.c_char_p
    return library


def espeak_symbols(word: str, voice: str) -> list[str]:
    """espeak-ng's IPA symbols for `word`, with their stress marks."""
    global _voice
    with _lock:
        library = _library()
        if voice != _voice:
            # A voice name is also a file name.
            if not re.fullmatch("[a-z-]+", voice) or library.espeak_SetVoiceByName(voice.encode()):
                raise InputError(f"no pronunciations are known for the language {voice!r}")
            _voice = voice
        text = word.encode()
        cursor = ctypes.c_char_p(text)
        clauses = []
        while cursor.value:
            clauses.append(
                library.espeak_TextToPhonemes(ctypes.byref(cursor), _UTF8, _IPA_WITH_UNDERSCORES)
            )
    # "(en)" marks a switch of language.
    return re.sub(r"\(.*?\)|[_-]", " ", b" ".join(clauses).decode()).split()


def espeak_speech(text: str, voice: str, words_a_minute: int, pitch: int) -> tuple[bytes, int]:
    """`text` spoken, as 16-bit samples, and their rate. `pitch` is from 0 to 100."""
    global _voice
    pieces = []

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)
    def collect(samples: int | None, count: int, _events: int) -> int:
        pieces.append(ctypes.string_at(samples, 2 * count) if samples else b"")
        return 0

    with _lock:
        library, _voice = _library(), None
        if not re.fullmatch(r"[a-z\d+-]+", voice) or library.espeak_SetVoiceByName(voice.encode()):
            raise InputError(f"espeak-ng has no voice {voice!r}")
        library.espeak_SetParameter(_RATE, words_a_minute, 0)
        library.espeak_SetParameter(_PITCH, pitch, 0)
        library.espeak_SetSynthCallback(collect)
        spelled = text.encode()
        size = ctypes.c_size_t(len(spelled) + 1)
        library.espeak_Synth(spelled, size, 0, 0, 0, _UTF8, None, None)
        return b"".join(pieces), library.espeak_ng_GetSampleRate()
