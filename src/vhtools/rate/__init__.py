"""Speech rate from posteriograms."""
