"""The work of a run, piece by piece, and the folder that holds it. Nothing here needs Ray."""
