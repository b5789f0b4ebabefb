"""Adapting Whisper to a corpus."""
