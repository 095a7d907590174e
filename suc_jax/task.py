"""Trains SUC in rounds of two stages: with context, then with none and its module frozen."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from input_pipeline.batching.streams import OwnRows
from input_pipeline.errors import InputError, log
from simplax.models.family import SimplifierFamily
from simplax.models.task import Stage
from simplax.training.pairs.task import SimplifierTask
from suc_jax.settings import SucSettings


class SucTask(SimplifierTask[SucSettings]):
    """Splits the pairs between the two stages."""

    def __init__(self, family: SimplifierFamily, settings: SucSettings) -> None:
        super().__init__(family, settings)
        self._round = self._plan_round()
        self.steps_per_epoch = sum(stage.steps for stage in self._round)

    def stages(self) -> Sequence[Stage]:
        """The two stages in turn, until the run's steps are spent."""
        if self.settings.train.controls_only:  # The context module is frozen in any case.
            return super().stages()
        stages, left = [], self.settings.train.total_steps(self.steps_per_epoch)
        for rounds_done in itertools.count():
            for stage in self._round:
                stages.append(_continued(stage, rounds_done * stage.steps, min(stage.steps, left)))
                left -= stages[-1].steps
            if not left:
                break
        return stages

    def _outside_context(self, path: tuple[str, ...]) -> bool:
        return self.model.CONTEXT_MODULES.isdisjoint(path)

    def _plan_round(self) -> list[Stage]:
        settings = self.settings.stages
        if self.settings.model.context == "none" or self.settings.train.controls_only:
            return [Stage(self.steps_per_epoch, self.batches(self.plan(self.pairs)))]
        # A model that reads one side gets nothing from a pair that has only the other.
        needs = {settings.require} | ({self.settings.model.context} & {"before", "after"})
        sides = {index: info.description for index, info in self.pairs.items()}
        first = [index for index in sides if all(_has_sides(sides[index], one) for one in needs)]
        second = sorted(set(self.pairs) - set(first)) if settings.second else []
        if settings.match_before:
            count = sum("before" in own for own in sides.values())
            rng = np.random.default_rng(self.settings.seed)
            first = sorted(rng.permutation(first)[:count].tolist())
        if not first and not (second and self.settings.train.init_from):
            raise InputError(
                f"no training pair has the context that config.stages.require={settings.require} "
                "asks for; give `before` and `after` in JSONL, or set config.model.context=none"
            )
        log.info("stage one has %s pairs and stage two %s", f"{len(first):,}", f"{len(second):,}")
        stages = []
        if first:
            plan = self.plan(first)
            stages.append(Stage(settings.first_steps or plan.steps_per_epoch, self.batches(plan)))
        if second:
            plan = self.plan(second, other_widths=False)
            batches = self.batches(plan, lambda one: dataclasses.replace(one, before=(), after=()))
            steps = settings.second_steps or plan.steps_per_epoch
            stages.append(Stage(steps, batches, self._outside_context))
        return stages


def _has_sides(sides: frozenset[str], require: str) -> bool:
    needed = {"both": 2, "either": 1, "nothing": 0}
    return len(sides) >= needed[require] if require in needed else require in sides


def _continued(stage: Stage, offset: int, steps: int) -> Stage:
    """The stage in a later round, where its data goes on from the round before."""

    def batches(own: range, rows: OwnRows) -> Iterator[Any]:
        return stage.batches(range(offset + own.start, offset + own.stop), rows)

    return Stage(steps, batches, stage.trains)
