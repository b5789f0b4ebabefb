"""Transcription with Whisper."""
