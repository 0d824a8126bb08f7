"""The one training loop, on one worker or several."""
