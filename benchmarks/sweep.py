"""Ray Tune beside a sequential Optuna loop over plain PyTorch, on WSR's real recordings: the same network, search space
and number of trials, of up to 30 epochs. The method is the paper's network with station masking, trained end to end.
The plain loop has no pruning and no warm-up. csiray's time includes starting its trial actors, but not Ray or the
dataset.
"""

import argparse
import statistics
import tempfile
import time
from itertools import product

import optuna
import torch
from inputs import real
from plain import PlainAggregator
from rows import compare, figure
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from csiray.cluster.tune import sweep_studies
from csiray.config.run import Range
from csiray.evaluation.probe import Probe
from csiray.models.base import Model
from csiray.pipeline import open_pipeline


class PlainModel(Model):
    def __init__(self, features, target, params):
        super().__init__()
        self.mean, self.deviation = features.mean(dim=0), features.std(dim=0)
        self.center, self.scale = target.mean(dim=0), target.std()
        width, hidden = params.network.width, params.head.width
        aggregator = PlainAggregator(features[0].numel() + features.shape[1], params.network)
        self.layers = nn.Sequential(aggregator, nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, target.shape[1]))

    def forward(self, features, present):
        scaled = (features - self.mean) / self.deviation * present[..., None]
        return self.center + self.scale * self.layers(torch.cat([scaled.flatten(1), present.float()], dim=1))


def plain_trial(study, params):
    training, shape = study.fit.samples("train"), study.fit.problem.target.shape
    features, target = torch.from_numpy(training.features), torch.from_numpy(training.target).float()
    model, schedule = PlainModel(features, target, params), params.train
    loader = DataLoader(TensorDataset(features, target), batch_size=schedule.batch_size, shuffle=True)
    optimizer = torch.optim.AdamW(model.parameters(), schedule.learning_rate, weight_decay=schedule.weight_decay)
    decay = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, schedule.epochs)
    watch, best = Probe(study.fit.samples("validation"), shape, 2048), (float("inf"), None)
    for _ in range(schedule.epochs):
        model.train()
        for batch, truth in loader:
            draws = torch.rand(batch.shape[:2])
            kept = (draws >= params.augment.mask_rate) | (draws == draws.amax(dim=1, keepdim=True))
            kept |= torch.rand(len(batch), 1) >= params.augment.probability
            optimizer.zero_grad()
            nn.functional.mse_loss(model(batch, kept), truth).backward()
            optimizer.step()
        decay.step()
        if (error := watch.error(model.eval())) < best[0]:
            best = error, {name: value.clone() for name, value in model.state_dict().items()}
    model.load_state_dict(best[1])
    return Probe(study.fit.samples("validation"), shape, 16384).error(model)


def plain_sweep(study, seed):
    def objective(trial):
        values = {
            name: trial.suggest_float(name, span.low, span.high, log=span.log)
            for name, span in study.search.space.items()
            if isinstance(span, Range)
        }
        return plain_trial(study, study.search.params(values))

    torch.manual_seed(seed)
    search = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    for values in study.search.first_trials:
        search.enqueue_trial(values)
    search.optimize(objective, study.budget)
    return search.best_value


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", default=30)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--epochs", default=30)
    arguments = parser.parse_args()
    settings = [
        f"data.root={real('wsr/LOS_Set_A')}",
        f"sweep.trials={arguments.trials}",
        f"params.train.epochs={arguments.epochs}",
    ]
    settings.append("methods=[{name: random_sma, params: {head.kind: mlp}}]")
    results = {"csiray": [], "plain": []}
    with tempfile.TemporaryDirectory() as run, open_pipeline("wsr", run, settings, "local") as pipeline:
        config = pipeline.config
        for seed, name in product(range(arguments.seeds), results):
            pipeline.config = config.model_copy(update={"sweep": config.sweep.model_copy(update={"seed": seed})})
            ((_, study),) = pipeline.prepare()
            started = time.perf_counter()
            if name == "csiray":
                sweep_studies([study], pipeline.config.sweep, pipeline.resources, run)
                error = min(record["value"] for record in study.records() if record["state"] == "complete")
            else:
                error = plain_sweep(study, seed)
            results[name].append((time.perf_counter() - started, error))
    means = {name: [statistics.mean(column) for column in zip(*rows, strict=True)] for name, rows in results.items()}
    compare(f"a sweep of {arguments.trials} trials", means["csiray"][0], "a plain Optuna loop", means["plain"][0], "s")
    for name, (_, error) in means.items():
        figure(f"best validation RMSE, {name}", error, "m")


if __name__ == "__main__":
    main()
