"""Frames to the inputs of a model: window statistics and clips."""
