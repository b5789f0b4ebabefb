"""Syllable nuclei by de Jong and Wempe's method: voiced peaks of intensity between dips."""

import json
import sys
from pathlib import Path

import numpy as np
import parselmouth
from scipy.signal import find_peaks

from vhtools.formats.audio import read_audio
from vhtools.formats.items import AudioSource
from vhtools.formats.units import SAMPLE_RATE

_SILENCE, _DIP = -25, 2  # dB


def syllable_rate(source):
    """Nuclei per second, from the first sounding instant to the last."""
    sound = parselmouth.Sound(read_audio(source).astype(float), SAMPLE_RATE)
    intensity = sound.to_intensity(50)
    levels, times = intensity.values[0], intensity.xs()
    least = np.quantile(levels, 0.99) + _SILENCE
    pitch = sound.to_pitch_ac(0.02, 30, 4, False, 0.03, 0.25, 0.01, 0.35, 0.25, 450)
    peaks, _ = find_peaks(levels, height=least, prominence=_DIP)
    voiced = sum(np.isfinite(pitch.get_value_at_time(times[peak])) for peak in peaks)
    return voiced / np.ptp(times[levels > least])


if __name__ == "__main__":
    for line in Path(sys.argv[1]).read_text().splitlines():
        print(syllable_rate(AudioSource(Path(json.loads(line)["audio"]))))
