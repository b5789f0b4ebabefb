"""Training of the phone and rate models."""
