import struct
import tracemalloc

import numpy as np
import pytest
import soundfile
from recordings import chirp, encode, write_wav

from vhtools.errors import InputError
from vhtools.formats import audio
from vhtools.formats.audio import read_audio, stream_audio
from vhtools.formats.items import AudioSource

SNDFILE = [
    ("a.wav", "WAV", "PCM_U8", 8000),
    ("a.wav", "WAV", "PCM_24", 44100),
    ("a.wav", "WAVEX", "PCM_32", 96000),
    ("a.wav", "WAV", "FLOAT", 16000),
    ("a.wav", "WAV", "ULAW", 8000),
    ("a.wav", "RF64", "PCM_16", 22050),
    ("a.WAV", "NIST", "PCM_16", 16000),
    ("a.aiff", "AIFF", "PCM_16", 16000),
    ("a.flac", "FLAC", "PCM_16", 48000),
    ("a.ogg", "OGG", "VORBIS", 16000),
    ("a.opus", "OGG", "OPUS", 48000),
    ("a.mp3", "MP3", "MPEG_LAYER_III", 44100),
]
FFMPEG = [
    ("a.m4a", "aac", {"movflags": "faststart"}),
    ("a.m4a", "aac", {}),
    ("a.webm", "libopus", {}),
    ("a.mp3", "libmp3lame", {}),
]


def similarity(samples, expected, slack=0):
    """The best correlation with `expected` within `slack` samples of no delay."""
    length = min(len(samples), len(expected)) - 2 * slack
    return max(
        np.corrcoef(samples[shift : shift + length], expected[slack : slack + length])[0, 1]
        for shift in range(2 * slack + 1)
    )


def assert_reads_whole_span_and_cut(path, slack=0):
    whole = read_audio(AudioSource(path))
    assert whole.dtype == np.float32
    assert len(whole) == pytest.approx(48000, abs=400)
    assert similarity(whole, chirp(3), slack) > 0.98
    span = read_audio(AudioSource(path, 1.5, 2.5))
    assert len(span) == 16000
    assert similarity(span, chirp(3)[24000:40000], slack) > 0.98

    path.write_bytes(path.read_bytes()[: path.stat().st_size * 4 // 5])
    with pytest.raises(InputError, match="cut off"):
        read_audio(AudioSource(path))


@pytest.mark.parametrize(("name", "container", "subtype", "rate"), SNDFILE)
def test_formats_written_by_libsndfile(tmp_path, name, container, subtype, rate):
    soundfile.write(tmp_path / name, chirp(3, rate), rate, subtype, format=container)
    assert_reads_whole_span_and_cut(tmp_path / name)


@pytest.mark.parametrize(("name", "codec", "options"), FFMPEG)
def test_formats_written_by_ffmpeg(tmp_path, name, codec, options):
    assert_reads_whole_span_and_cut(encode(tmp_path / name, codec, **options), slack=160)


def test_mp3_without_a_length_header_is_read_to_its_end_and_quietly(tmp_path, capfd):
    path = encode(tmp_path / "a.mp3", "libmp3lame", write_xing="0")
    assert len(read_audio(AudioSource(path))) >= 48000
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "libmp3lame"), ("a.m4a", "aac")])
def test_tags_that_are_not_utf8_are_ignored(tmp_path, name, codec):
    path = encode(tmp_path / name, codec)
    # The encoder's name is stored as a UTF-8 tag.
    path.write_bytes(content := path.read_bytes().replace(b"Lavf", b"Lav\xf1", 1))
    assert b"Lav\xf1" in content
    assert len(read_audio(AudioSource(path))) == pytest.approx(48000, abs=400)


def test_chained_ogg_is_read_past_its_first_link(tmp_path):
    links = [encode(tmp_path / f"{n}.opus", "libopus", 1).read_bytes() for n in range(2)]
    (tmp_path / "both.opus").write_bytes(b"".join(links))
    assert len(read_audio(AudioSource(tmp_path / "both.opus"))) == pytest.approx(32000, abs=400)


@pytest.mark.parametrize("length", [0, 2000, 0x7FFFF000, 0xFFFFFFFF])
def test_wav_header_without_a_true_length(tmp_path, length):
    path = write_wav(tmp_path / "a.wav")
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, 4, min(length + 36, 0xFFFFFFFF))
    struct.pack_into("<I", data, 40, length)
    path.write_bytes(data)
    np.testing.assert_allclose(read_audio(AudioSource(path)), chirp(), atol=1e-4)


def test_channels_are_mixed_or_chosen(tmp_path):
    left, right = chirp(), np.random.default_rng(0).normal(0, 0.1, 16000).astype(np.float32)
    path = tmp_path / "a.wav"
    soundfile.write(path, np.stack([left, right], axis=1), 16000, "FLOAT")
    np.testing.assert_allclose(read_audio(AudioSource(path)), (left + right) / 2, atol=1e-6)
    np.testing.assert_array_equal(read_audio(AudioSource(path, channel=2)), right)
    with pytest.raises(InputError, match="no channel 3"):
        read_audio(AudioSource(path, channel=3))


@pytest.mark.parametrize(
    "stored",
    [np.stack([chirp(), -chirp()], axis=1), chirp() * 32768, chirp() + 0.4],
    ids=["opposed channels", "integer scale", "offset"],
)
def test_recording_faults_are_undone(tmp_path, stored):
    soundfile.write(tmp_path / "a.wav", stored, 16000, "FLOAT")
    np.testing.assert_allclose(read_audio(AudioSource(tmp_path / "a.wav")), chirp(), atol=2e-3)


@pytest.mark.parametrize(
    ("samples", "cause"), [([0, np.nan], "NaN"), ([0, np.inf], "infinite"), ([], "no audio")]
)
def test_unusable_samples(tmp_path, samples, cause):
    soundfile.write(tmp_path / "a.wav", np.array(samples), 16000, "FLOAT")
    with pytest.raises(InputError, match=cause):
        read_audio(AudioSource(tmp_path / "a.wav"))


@pytest.mark.parametrize("name", ["a.wav", "a.mp3", "a.au"])
@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"hello\n" * 999, "not audio")])
def test_files_that_are_not_audio(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_audio(AudioSource(tmp_path / name))


def test_playlist_is_not_followed(tmp_path):
    write_wav(tmp_path / "other.wav")
    (tmp_path / "a.m4a").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(InputError, match="not audio"):
        read_audio(AudioSource(tmp_path / "a.m4a"))


def test_joined_wav_files_are_refused(tmp_path):
    path = write_wav(tmp_path / "a.wav")
    path.write_bytes(path.read_bytes() * 2)
    with pytest.raises(InputError, match="joined"):
        read_audio(AudioSource(path))


def test_spans_past_the_end(tmp_path):
    for path in (write_wav(tmp_path / "a.wav", 3), encode(tmp_path / "a.m4a", "aac")):
        assert len(read_audio(AudioSource(path, 2, 3.2))) == pytest.approx(16000, abs=400)
        with pytest.raises(InputError, match="span ends at 9 s"):
            read_audio(AudioSource(path, 2, 9))
        with pytest.raises(InputError, match="5 s"):
            read_audio(AudioSource(path, 5))


def test_duration_limit_applies_to_the_span(tmp_path, monkeypatch):
    monkeypatch.setattr(audio, "MAX_DURATION", 1)
    path = write_wav(tmp_path / "a.wav", 2)
    assert len(read_audio(AudioSource(path, 1))) == 16000
    with pytest.raises(InputError, match="limit"):
        next(stream_audio(AudioSource(path)))


def test_long_recording_streams_in_little_memory(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(8000 * 1200, np.int16), 8000)
    tracemalloc.start()
    count = sum(map(len, stream_audio(AudioSource(tmp_path / "a.wav"))))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 16000 * 1200
    assert peak < 16e6
