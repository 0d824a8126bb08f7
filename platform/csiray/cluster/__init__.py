"""Ray: the session, and adapters that run the pieces of a run on Data, Tune and Train."""
