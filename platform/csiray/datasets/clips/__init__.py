"""Clips for activity recognition: from arrays or captures, from a file per trial or a long recording."""

from csiray.datasets.clips.planning import plan_clips
from csiray.datasets.clips.prediction import clip_from_array, clips_from_files

__all__ = ["clip_from_array", "clips_from_files", "plan_clips"]
