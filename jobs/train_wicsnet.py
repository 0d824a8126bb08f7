#!/usr/bin/env python3
"""Train Wi-CSNet, with folds and seeds side by side.

ray job submit -- jobs/train_wicsnet.py [CONFIG] [KEY=VALUE ...] [--out RUN]
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "platform"))

from csiray.job import run_job

run_job("activity_quick")
