"""Objectives, augmentations, and the table of named methods."""
