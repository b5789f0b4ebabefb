"""The phone networks, their runners and the model cache."""
