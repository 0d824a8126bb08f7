#!/usr/bin/env python3
"""Tune, train and score the CroSSL paper's factory experiment.

ray job submit -- jobs/sweep_factory.py [CONFIG] [KEY=VALUE ...] [--out RUN]
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "platform"))

from csiray.job import run_job

run_job("factory_quick")
