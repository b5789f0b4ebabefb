"""Audio, manifests, posteriograms, TextGrids and record writers."""
