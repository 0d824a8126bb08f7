"""What a reader needs first: which model, how good, and with how few stations and labels."""

from collections.abc import Iterator

from csiray.report.blocks import Block, Headlines, Text, counted
from csiray.report.findings import Entrant, Findings, percent
from csiray.report.pairing import Side, advantage, verdict
from csiray.report.placement import Placement

_NEAR_RMSE, _NEAR_ACCURACY = 0.10, 0.02
_MOST_NAMED = 4
_PROTOCOLS = {
    "strict": "The protocol is strict: no frame is in two splits, and no test score was used to choose anything.",
    "paper": "The protocol is the paper's, also where that is weaker: neighbouring samples can fall into different "
    "splits, which may flatter the scores. No test score was used to choose anything.",
}


def facts(findings: Findings) -> list[str]:
    dataset = findings.dataset
    return [
        "simulated data" if findings.simulated else "recorded data",
        f"{findings.config['protocol']} protocol",
        f"{'clips' if dataset.inputs.clip else 'windows'} to {dataset.target.kind.replace('regression', 'numbers')}",
        counted(len(dataset.inputs.stations), "station"),
        counted(len(findings.leaders), "method"),
        counted(len(findings.config["seeds"]), "seed"),
        *[counted(dataset.folds, "fold")] * (dataset.folds > 1),
    ]


def answer(findings: Findings) -> Iterator[Block]:
    chosen, most = findings.chosen, findings.most_stations
    if alarm := constant_alarm(findings):
        yield Text(alarm, "alarm")
    choice = "is the only model of this run"
    if len(findings.entrants) > 1:
        choice = f"has the lowest validation error of the {len(findings.entrants)} models compared"
    quality = f"Its test {findings.metric_title} is {findings.score(chosen, most)} with {counted(most, 'station')}"
    quality += f", and {findings.score(chosen, 1)} on average with one." if most > 1 else "."
    yield Text(f"{chosen} {choice}. {quality}", "lead")
    yield _headlines(findings)
    if findings.simulated:
        yield Text("The data is simulated. These scores do not say how a real room will behave.", "caution")
    if not alarm:
        yield _against_baseline(findings)
        yield from _fewest_stations(findings)
    yield _labels(findings, enough=not alarm)
    yield Text(_PROTOCOLS[findings.config["protocol"]])


def constant_alarm(findings: Findings) -> str | None:
    """A warning if the chosen model is no better than ignoring the radio."""
    chosen, constant = findings.chosen, _constant(findings)
    advice = "Check the labels and their clock, or record more, before you use this model."
    if chosen.method == "constant":
        if len(findings.leaders) == 1:
            return "This run has only constant, which ignores the radio. Add a method that learns."
        return f"Nothing beats constant, which ignores the radio, on validation data. {advice}"
    if constant is None:
        return None
    ours, theirs = findings.score(chosen), findings.score(constant)
    if ours.value > theirs.value if findings.classifies else ours.value < theirs.value:
        return None
    scores = f"{findings.metric_title} {ours} against {theirs}, averaged over station counts"
    return f"{chosen} does not beat constant, which ignores the radio, on test data: {scores}. {advice}"


def _constant(findings: Findings) -> Entrant | None:
    """Of its variants, the best that was scored on the chosen model's dataset."""
    constants = [entrant for entrant in findings.ranked if entrant.method == "constant"]
    return min(constants, key=lambda entrant: findings.best_cell(entrant).dataset != findings.dataset.key, default=None)


def _headlines(findings: Findings) -> Headlines:
    title = f"test {findings.metric_title}"
    figures = [
        (str(findings.score(findings.chosen, count)), f"{title}, {counted(count, 'station')}")
        for count in reversed(findings.key_counts)
    ]
    if (constant := _constant(findings)) and constant != findings.chosen:
        figures.append((str(findings.score(constant)), "constant, which ignores the radio"))
    return Headlines(figures)


def _against_baseline(findings: Findings) -> Text:
    baseline = findings.ranked[1] if findings.adapted else _constant(findings)
    if baseline is None:
        return Text("This run has no constant baseline, so nothing shows that the model uses the radio.", "caution")
    whose = f"{baseline.variant} fine-tuning" if findings.adapted else "for constant"
    over = "Averaged over station counts, its" if findings.most_stations > 1 else "Its"
    text = f"{over} {findings.metric_title} is {findings.score(findings.chosen)}"
    text += f" against {findings.score(baseline)} {whose}."
    difference = advantage(Side(findings, findings.chosen), Side(findings, baseline))
    if difference is None or verdict(difference) == "too little test data":
        return Text(f"{text} The test data allows no interval for that advantage.", "caution")
    text += f" The 95% interval of that advantage is {findings.number(difference.low)}"
    text += f" to {findings.number(difference.high)}"
    if difference.low > 0:
        return Text(f"{text}.")
    return Text(f"{text}, so {'the choice did not hold' if difference.high < 0 else 'it may be chance'}.", "caution")


def _near(findings: Findings, score: float, best: float) -> bool:
    return score >= best - _NEAR_ACCURACY if findings.classifies else score <= best * (1 + _NEAR_RMSE)


def _nearness(findings: Findings) -> str:
    margin = f"{100 * _NEAR_ACCURACY:g} points" if findings.classifies else percent(_NEAR_RMSE)
    return f"within {margin} of the validation {findings.metric_title}"


def _fewest_stations(findings: Findings) -> Iterator[Text]:
    placement = Placement.of(findings)
    best = placement.best_by_count()
    if len(best) < 2:
        return
    scores = {count: findings.from_error(placement.validation[row]).value for count, row in best.items()}
    most = max(best)
    fewest = next(count for count in best if _near(findings, scores[count], scores[most]))
    if fewest == most:
        yield Text(f"Every station counts: no smaller set comes {_nearness(findings)} of all {most}.")
        return
    which = f"the best {fewest} stations"
    if fewest <= _MOST_NAMED:
        which = f"{counted(fewest, 'station')} ({placement.names(best[fewest], findings.dataset.inputs.stations)})"
    yield Text(
        f"With {which} it comes {_nearness(findings)} of all {most}, "
        f"and scores {findings.from_error(placement.test[best[fewest]])} on test data."
    )


def _labels(findings: Findings, *, enough: bool) -> Text:
    chosen, largest = findings.chosen, findings.ratios[-1]
    learner = "fine-tuning" if findings.adapted else "it"
    learner = f"In the first fold, {learner}" if findings.dataset.folds > 1 else learner.capitalize()
    text = (
        f"{learner} learnt from {counted(findings.labels('train', largest), 'label')}, and "
        f"{findings.labels('validation'):,} validation labels were used besides to tune and choose."
    )
    if not enough or len(findings.ratios) == 1:
        return Text(text)
    scores = {ratio: findings.score(chosen, ratio=ratio, split="validation").value for ratio in findings.ratios}
    fewest = next(ratio for ratio in findings.ratios if _near(findings, scores[ratio], scores[largest]))
    shown = findings.ratios[-2] if fewest == largest else fewest
    return Text(
        f"{text} With {percent(shown)} of the training labels ({findings.labels('train', shown):,}) it is "
        f"{'no longer' if fewest == largest else 'still'} {_nearness(findings)}, and scores "
        f"{findings.score(chosen, ratio=shown)} on test data, averaged over station counts."
    )
