"""Goodness of pronunciation: its formulas, and a score learned from ratings."""
