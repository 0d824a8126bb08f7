"""Live sensing: sources of frames, the sender, and the rolling windows of a site. `docs/live.md` has the rules."""

KEY_VARIABLE = "CSIRAY_API_KEY"
