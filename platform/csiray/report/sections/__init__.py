"""The sections of a report. Each yields its blocks, or none if the run lacks what it needs."""
