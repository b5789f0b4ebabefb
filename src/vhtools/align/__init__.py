"""Viterbi searches over per-frame phone scores: forced alignment and free decoding."""
