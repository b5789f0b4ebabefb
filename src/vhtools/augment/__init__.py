"""Audio effects and synthetic non-speech sounds, on float32 samples."""
