#!/usr/bin/env python3
"""Score methods x seeds x folds x label ratios, sharing pre-trained encoders.

ray job submit -- jobs/evaluate.py [CONFIG] [KEY=VALUE ...] [--out RUN]
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "platform"))

from csiray.job import run_job

run_job("office_methods_quick")
