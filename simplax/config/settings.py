"""The settings that every trainable model has. Users override them as an ml_collections config."""

import dataclasses
from collections.abc import Mapping
from typing import Literal, Self

from input_pipeline.errors import InputError
from input_pipeline.limits import Amount, Location, Natural, Positive, Share
from input_pipeline.settings import ControlSettings, DataSettings, TextSettings
from simplax.config.backbone import BackboneSettings


@dataclasses.dataclass(frozen=True)
class OptimizerSettings:
    """The optimiser and its schedule."""

    name: Literal["adam", "adagrad"] = "adam"  # The optimiser.
    learning_rate: Amount = 1e-3  # The peak, reached at the end of the warm-up.
    # How the rate falls after the warm-up.
    schedule: Literal["constant", "inverse_sqrt", "linear", "cosine"] = "inverse_sqrt"
    warmup_steps: Natural = 4000  # The rate rises from 0 over this many steps.
    clip_norm: Amount = 5.0  # The most that the gradient's norm may be; 0 sets no limit.
    l2: Amount = 0.0  # Added to the gradient, as PyTorch's Adam does.
    weight_decay: Amount = 0.0  # Decoupled from the gradient, and on matrices only.
    beta1: Share = 0.9  # Adam's decay of its mean of the gradient.
    beta2: Share = 0.98  # Adam's decay of its mean of the squared gradient.
    epsilon: Amount = 1e-9  # Added to the divisor of each update.
    initial_accumulator: Amount = 0.1  # Adagrad's first sum of squared gradients.
    # A backbone's control layers learn this many times as fast, since its embeddings are large.
    control_boost: Amount = 1.0


@dataclasses.dataclass(frozen=True)
class TrainSettings:
    """A run's length, batches, records and precision."""

    epochs: Positive = 30  # Passes over the training data.
    steps: Natural = 0  # If not 0, the run's length in place of `epochs`.
    batch_size: Positive = 28  # Examples a step, over all devices.
    batch_tokens: Natural = 0  # If not 0, a batch has this many positions in place of `batch_size`.
    buckets: tuple[Positive, ...] = (16, 24, 32, 48, 64, 104)  # Padded lengths; each compiles once.
    # If not 0, up to this many shapes, in multiples of 8, are fitted in place of `buckets`.
    shapes: Natural = 0
    accumulate: Positive = 1  # Works through each batch in this many parts, to save memory.
    log_every: Positive = 50  # Steps between the lines of metrics.jsonl.
    eval_every: Natural = 0  # Steps between validations; 0 is once an epoch.
    checkpoint_every: Positive = 1000  # Steps between checkpoints. Validation saves one too.
    keep_checkpoints: Positive = 2  # How many of the newest are kept.
    patience: Natural = 0  # Stop after this many validations with no new best; 0 never stops early.
    init_from: Location = ""  # A model whose weights and vocabulary training starts from.
    profile_steps: tuple[Natural, ...] = ()  # (first, end): profiles these steps, for TensorBoard.
    # Of the arithmetic. Weights and the loss stay in float32.
    compute_dtype: Literal["float32", "bfloat16"] = "float32"
    unlikelihood: Amount = 0.0  # The weight of the loss against each pair's `rejected` rewrite.
    # Trains only a backbone's control layers, so a rewrite that names no control stays the same.
    controls_only: bool = False
    # General pairs mixed in for each of yours, to hold a fine-tuned model near.
    replay: Amount = 0.0
    export_dtype: Literal["float32", "float16"] = "float32"  # Of the saved model's weights.

    def __post_init__(self) -> None:
        _check_buckets("train.buckets", self.buckets)
        if len(self.profile_steps) not in (0, 2):
            raise InputError(
                "config.train.profile_steps takes a first step and an end, such as (20, 25)"
            )

    def rows(self, shape: tuple[int, ...]) -> int:
        """The size of a batch of this padded shape."""
        return max(1, self.batch_tokens // max(shape[:2])) if self.batch_tokens else self.batch_size

    def total_steps(self, steps_per_epoch: int) -> int:
        """The run's length."""
        return self.steps or self.epochs * steps_per_epoch


@dataclasses.dataclass(frozen=True)
class MeshSettings:
    """The product is the number of devices."""

    data: Natural = 0  # Ways to split the batch; 0 takes the devices that the other two leave.
    # Ways to split the batch again, and with it the weights and the optimiser's state.
    fsdp: Positive = 1
    tensor: Positive = 1  # Ways to split heads, hidden units and the vocabulary.


@dataclasses.dataclass(frozen=True)
class Settings:
    """What the training loop reads, for any family."""

    family: str = ""  # The kind of model. It cannot be overridden.
    seed: Natural = 0  # For the first weights, dropout and the order of the data.
    optimizer: OptimizerSettings = dataclasses.field(default_factory=OptimizerSettings)
    train: TrainSettings = dataclasses.field(default_factory=TrainSettings)
    mesh: MeshSettings = dataclasses.field(default_factory=MeshSettings)


@dataclasses.dataclass(frozen=True)
class DecodeSettings:
    """How a trained model searches, and how its hypotheses are checked."""

    beam: Positive = 5  # The beam's width; 1 is greedy search.
    length_penalty: Amount = 0.0  # Hypotheses rank by log P / ((5 + length) / 6) ** this.
    min_tokens: Natural = 1  # No output is shorter.
    max_tokens: Positive = 100  # No output is longer.
    batch_size: Natural = 0  # Sentences decoded together; 0 chooses it for the device.
    # Of the operands of matrix products. "auto" is bfloat16 on a device that is faster in it.
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    buckets: tuple[Positive, ...] = (24, 48, 104)  # Padded source lengths; each compiles once.
    shortlist: Natural = 0  # A backbone scores this many subwords and the source's; 0 is all.
    reword_bias: Amount = 0.0  # How hard `controls.kept` pushes a backbone to new words.
    rarity_bias: Amount = 0.0  # Likewise, how hard `controls.rarity` pushes away from rare words.
    keep_bias: Amount = 0.0  # Added to a backbone's logit of each word that is marked to be kept.
    guard: bool = False  # Takes the most helpful hypothesis that passes the meaning check.
    # Under the guard, tries greedy search first, and the beam only if that rewrite fails.
    greedy_first: bool = False
    judge: Location = ""  # The check's network: "meaning-judge", or your own's folder.
    max_risk: Share = 0.3  # The check passes no rewrite whose risk is higher.
    max_risk_strong: Share = 0.5  # The same where the user asks for `strong` or names a control.
    # A rewrite's merit is its chance of helping, less its risk, plus this times the search's score.
    score_weight: Amount = 0.0
    min_merit: float = -1.0  # By default, no rewrite of less merit is used; -1 sets no floor.
    safe_edits: bool = False  # First undoes each edit that is not of a few safe patterns.
    controls: ControlSettings = dataclasses.field(default_factory=ControlSettings)

    def __post_init__(self) -> None:
        _check_buckets("decode.buckets", self.buckets)


@dataclasses.dataclass(frozen=True)
class ValidationSettings:
    """How the model to export is chosen."""

    select_by: Literal["sari", "loss"] = "sari"  # Which score picks the model to export.
    convention: Literal["easse", "sdiss", "suc"] = "easse"  # How validation computes SARI.
    beam: Positive = 1  # The beam's width in validation.
    # With `train.init_from`: no model is exported whose mean risk on general sentences has risen
    # by more than this. 1 measures nothing.
    max_drift: Share = 1.0


@dataclasses.dataclass(frozen=True)
class SimplifierSettings(Settings):
    """Each model family adds its own `model` and `loss`."""

    backbone: BackboneSettings = dataclasses.field(default_factory=BackboneSettings)
    data: DataSettings = dataclasses.field(default_factory=DataSettings)
    text: TextSettings = dataclasses.field(default_factory=TextSettings)
    decode: DecodeSettings = dataclasses.field(default_factory=DecodeSettings)
    validation: ValidationSettings = dataclasses.field(default_factory=ValidationSettings)

    def __post_init__(self) -> None:
        if (
            len(set(self.decode.controls.forced)) < len(ControlSettings.forced)
            and not self.text.levels
        ):
            raise InputError(
                "without config.text.levels, decode.controls.forced must name all four"
            )
        has_controls = self.backbone and self.text.controls and self.text.levels
        if self.train.controls_only and not (has_controls and self.train.init_from):
            raise InputError(
                "config.train.controls_only needs train.init_from, and a config with a backbone, "
                "text.controls and text.levels, such as sdiss_plain"
            )

    def for_own_pairs(self) -> Self:
        """Returns a trained model's settings without what the family fitted to its first corpus."""
        return self

    def refuse_on_backbone(self, switches: Mapping[str, bool]) -> None:
        """Refuses a backbone together with a setting that only a word-level model has.

        Args:
            switches: The family's own such keys, each with whether it is on.
        """
        shared = {
            "text.copy_unknown": self.text.copy_unknown,
            "text.word_shapes": self.text.word_shapes,
            "text.entities": self.text.entities != "off",
        }
        keys = [f"config.{key}" for key, is_on in {**switches, **shared}.items() if is_on]
        if self.backbone and keys:
            raise InputError(
                f"a backbone does not go with {', '.join(keys)}; "
                f"start from a config such as {self.family}_t5_base"
            )


def _check_buckets(key: str, buckets: tuple[int, ...]) -> None:
    if not buckets or list(buckets) != sorted(set(buckets)):
        raise InputError(f"config.{key} must list lengths in rising order, such as (16, 32, 64)")
