"""Pre-training on the full simulated office, beside a plain fp32 `DataLoader` loop over the same network from the same
weights. After two epochs, far from convergence, each encoder is frozen under the same forest and scored. Without bf16
instructions the gain is much less.
"""

import argparse
import statistics
import time
from dataclasses import replace
from itertools import pairwise

import torch
from inputs import scratch, simulated
from plain import PlainAggregator, plain_vicreg
from processes import CSIRAY, run
from rows import compare, figure
from torch.utils.data import DataLoader, TensorDataset

from csiray.config import load_config
from csiray.datasets.store import Dataset
from csiray.evaluation.probe import Probe
from csiray.methods.crossl import CroSSL
from csiray.methods.method import Lesson
from csiray.methods.table import METHODS
from csiray.runs.plan import plan_studies
from csiray.training.loop import Worker, fit, seeded


def plain_epochs(objective, features, params):
    network = PlainAggregator(features[0].numel(), params.network)
    network.load_state_dict(objective.extractor.aggregator.state_dict())
    schedule = params.pretrain
    optimizer = torch.optim.Adam(network.parameters(), schedule.learning_rate)
    loader = DataLoader(TensorDataset(features), batch_size=schedule.batch_size, shuffle=True)
    seconds = []
    for _ in range(schedule.epochs):
        started = time.perf_counter()
        for (batch,) in loader:
            views = [network((batch * (torch.rand(*batch.shape[:2], 1) >= 0.5)).flatten(1)) for _ in range(2)]
            optimizer.zero_grad()
            plain_vicreg(*views, schedule).backward()
            optimizer.step()
        seconds.append(time.perf_counter() - started)
    objective.extractor.aggregator.load_state_dict(network.state_dict())
    return seconds


def our_epochs(objective, features, present, params, seed):
    marks = [time.perf_counter()]
    worker = Worker(on_epoch=lambda *_: marks.append(time.perf_counter()))
    fit("pretrain", objective, [features, present], params.pretrain, seed=seed, worker=worker)
    return [later - earlier for earlier, later in pairwise(marks)]


def validation_error(job, objective):
    method, labeled = METHODS["crossl_sma"], job.samples("train")
    labeled = labeled.take(slice(None, None, 10))
    inputs = torch.from_numpy(labeled.features), torch.from_numpy(labeled.present)
    model = method.build(job.problem)
    method.train(model, Lesson(job.problem, labeled, inputs, None, None, objective.state_dict(), job.seed, Worker()))
    return Probe(job.samples("validation"), job.problem.target.shape, 16384).error(model.eval())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=1200)
    parser.add_argument("--epochs", default=2)
    parser.add_argument("--seeds", type=int, default=2)
    arguments, folder = parser.parse_args(), scratch()
    settings = [f"data.root={simulated('office', arguments.seconds)}", f"params.pretrain.epochs={arguments.epochs}"]
    settings += ["methods=crossl_sma", "params.head.trees=30"]
    run(CSIRAY, "prepare", "office", *settings, "--out", folder, "--address=local")
    manifest = Dataset(next(folder.glob("datasets/*"))).manifest
    ((_, study),) = plan_studies(load_config("office", settings), str(folder), lambda data: manifest)
    unlabeled = study.fit.samples("train", "unlabeled")
    features, present = torch.from_numpy(unlabeled.features), torch.from_numpy(unlabeled.present)
    seconds, errors = {"plain": [], "csiray": []}, {"plain": [], "csiray": []}
    for seed in range(arguments.seeds):
        job = replace(study.fit, seed=seed)
        for name in seconds:
            with seeded(seed):
                objective = CroSSL(job.problem)
                if name == "plain":
                    seconds[name] += plain_epochs(objective, features, job.params)
                else:
                    seconds[name] += our_epochs(objective, features, present, job.params, seed)
            errors[name].append(validation_error(job, objective))
    slow, fast = map(statistics.median, seconds.values())
    compare(f"a CroSSL epoch of {len(features):,} windows", fast, "a plain fp32 loop", slow, "s")
    for name, own in errors.items():
        for error in own:
            figure(f"validation RMSE by seed, {name}", error, "")


if __name__ == "__main__":
    main()
