"""The HTTP application and its Ray Serve deployment."""
