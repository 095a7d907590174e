"""What the training loop needs to know about a model."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from jaxtyping import Array, Float, PRNGKeyArray

from input_pipeline.batching.streams import OwnRows
from simplax.runtime.params import Params
from simplax.runtime.sharding import AxisRules

Trains = Callable[[tuple[str, ...]], bool]  # Whether the parameter at this path trains.


class Loss(NamedTuple):
    """The loss of one batch."""

    value: Float[Array, ""]
    weight: Float[Array, ""]  # How many tokens or sentences `value` is the mean of.
    tokens: Float[Array, ""]  # Real tokens in the batch, for the speed display.


def every_parameter(path: tuple[str, ...]) -> bool:
    """The `Stage.trains` that freezes nothing."""
    return True


@dataclasses.dataclass(frozen=True)
class Stage:
    """A run of steps with its own data.

    Attributes:
        steps: How many.
        batches: Takes the stage's own step numbers that are still to run, and this host's rows.
        trains: The parameters that it rejects stay the same to the bit.
    """

    steps: int
    batches: Callable[[range, OwnRows], Iterator[Any]]
    trains: Trains = every_parameter


class Learner(Protocol):
    """The part of a task that needs no data, which is enough to compile its step."""

    pretrained: Params  # Takes the place of what `init` gives under the same keys.
    frozen: Params  # Never trains, so it has no optimiser state and is in no checkpoint.
    axis_rules: AxisRules  # For the parameters that shared layers do not name.

    def init(self, rng: PRNGKeyArray) -> Params:
        """The parameters that train."""

    def loss(self, params: Params, batch: Any, rng: PRNGKeyArray) -> Loss:
        """Traced under jit. `params` include the frozen ones. A row of zeros weighs nothing."""


class Task(Learner, Protocol):
    """A learner with its data, its validation and its export."""

    fingerprint: str  # Changes with the training data, so that a run is not resumed on other data.
    steps_per_epoch: int

    def stages(self) -> Sequence[Stage]:
        """The whole run, in order."""

    def evaluate(self, params: Params) -> dict[str, float]:
        """Returns the validation scores. It is called on every host, and gives the same on each."""

    def selection_score(self, scores: dict[str, float]) -> float:
        """Ranks the results of `evaluate`; higher is better."""

    def export(self, params: Params, folder: Path) -> None:
        """Writes the trained parameters into an empty folder, as a model that can be loaded."""
