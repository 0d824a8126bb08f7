"""Scoring a model on every subset of its stations, and statistics over seeds."""
