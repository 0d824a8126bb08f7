"""The baseline that ignores the radio."""

from csiray.methods.method import Lesson, Method
from csiray.methods.parts import build_output
from csiray.models.sensors import Constant
from csiray.training.loop import History


def _train(model: Constant, lesson: Lesson) -> History:
    target, kind = lesson.tensors()[2], lesson.problem.target.kind
    model.output.fit(target)
    # The paper predicts the middle of the walk, or the empty room.
    if lesson.problem.params.head.constant == "center" and kind == "regression":
        model.output.center.copy_((target.amin(dim=0) + target.amax(dim=0)) / 2)
    if lesson.problem.params.head.constant == "center" and kind == "pictures":
        model.output.center.copy_(target.median(dim=0).values / 255)
    return []


CONSTANT = Method(
    build=lambda problem: Constant(build_output(problem)),
    train=_train,
    samples=("windows", "clips"),
    window_features=None,
    paper_recipe=lambda target: {"head.constant": "center"},
    shares_batches=lambda problem: False,
)
