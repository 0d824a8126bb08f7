"""Recordings, labels and splits, and the stored dataset that they make."""
