import sys

import pytest

from csiray import job

QUERY = "?endpoint_override=127.0.0.1:9000"


@pytest.mark.parametrize(
    ("runs", "given", "expected"),
    [
        ("", ["seeds=[1]"], ["office", "seeds=[1]", "--out", "runs/office"]),
        ("", ["data.root=s3://b/c", "--out=here"], ["office", "data.root=s3://b/c", "--out", "here"]),
        ("s3://b/runs", ["--out", "here", "lab.yaml"], ["lab.yaml", "--out", "here"]),
        (
            f"s3://b/runs{QUERY}",
            [f"s3://b/lab.yaml{QUERY}"],
            [f"s3://b/lab.yaml{QUERY}", "--out", f"s3://b/runs/lab{QUERY}"],
        ),
    ],
)
def test_a_job_fills_in_its_config_and_its_run_folder(monkeypatch, runs, given, expected):
    monkeypatch.setenv("CSIRAY_RUNS", runs)
    monkeypatch.setattr(sys, "argv", ["job.py", *given])
    monkeypatch.setattr(job, "main", lambda: None)
    job.run_job("office")
    assert sys.argv[1:] == ["run", *expected]
