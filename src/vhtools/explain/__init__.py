"""Why Whisper transcribed a clip as it did: which stretches, and which bands, it needs."""
