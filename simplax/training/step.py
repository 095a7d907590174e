"""The training state, and the one jitted step that advances it."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.sharding import Mesh
from jaxtyping import Array, Int, PRNGKeyArray

from simplax.compiling import jit_quickly
from simplax.config.settings import Settings
from simplax.models.t5.lora import adding_updates, unmerged
from simplax.models.task import Learner, Loss, Trains, every_parameter
from simplax.runtime.cpu.dense import faster_gradients
from simplax.runtime.mesh import from_host, replicated
from simplax.runtime.params import Params
from simplax.runtime.sharding import IN_USE, STORED, AxisRules, dict_keys, shardings_for


class TrainState(NamedTuple):
    """All there is to save, since the step fixes the dropout masks and the place in the data."""

    step: Int[Array, ""]
    params: Params
    optimizer: optax.OptState


class Trainer:
    """Makes a learner's training state and its step, both sharded over `mesh`.

    Attributes:
        abstract_state: The state's shapes and shardings, to restore a checkpoint into.
        step_for: From a `Stage.trains` to the jitted step. That takes the state, which it
            consumes, the frozen parameters, a batch and the step's number. It gives the next
            state and the step's metrics.
    """

    def __init__(
        self,
        learner: Learner,
        optimizer: optax.GradientTransformation,
        mesh: Mesh,
        settings: Settings,
    ) -> None:
        self._learner, self._optimizer = learner, optimizer
        self._mesh, self._settings = mesh, settings
        shapes = jax.eval_shape(self._create, learner.pretrained)
        self._shardings = shardings_for(shapes, mesh, learner.axis_rules)
        self.abstract_state = abstract(shapes, mesh, learner.axis_rules)
        self.step_for = functools.cache(self._jit_step)

    def initial_state(self) -> TrainState:
        """Returns the state at step 0. It is made sharded, so no device ever holds all of it."""
        pretrained = self.place(self._learner.pretrained)
        return jit_quickly(self._create, out_shardings=self._shardings)(pretrained)

    def place(self, params: Params) -> Params:
        """Shards parameters that every host has whole."""
        return from_host(params, shardings_for(params, self._mesh, self._learner.axis_rules))

    def gradients(
        self,
        params: Params,
        frozen: Params,
        batch: Any,
        rng: PRNGKeyArray,
        trains: Trains = every_parameter,
    ) -> tuple[Loss, Params]:
        """Returns the loss and gradients of a batch, worked through in `train.accumulate` parts.

        Args:
            params: What trains, in float32. The model runs in `train.compute_dtype`.
            frozen: The backbone under LoRA, and otherwise empty.
            batch: Arrays whose rows divide among the parts and the devices.
            rng: For dropout.
            trains: The parameters that it rejects get a gradient of zero.
        """
        on_one_cpu = [device.platform for device in self._mesh.devices.flat] == ["cpu"]

        def objective(params: Params, batch: Any, rng: PRNGKeyArray) -> tuple[Array, Loss]:
            params = unmerged(_unless_frozen(trains, params, jax.lax.stop_gradient(params)), frozen)
            params = optax.tree.cast(params, self._settings.train.compute_dtype)
            in_use = shardings_for(params, self._mesh, self._learner.axis_rules, IN_USE)
            params = jax.lax.with_sharding_constraint(params, in_use)
            with adding_updates(), faster_gradients(on_one_cpu):
                loss = self._learner.loss(params, batch, rng)
            return loss.value, loss

        differentiate, parts = jax.grad(objective, has_aux=True), self._settings.train.accumulate
        if parts == 1:
            gradients, loss = differentiate(params, batch, rng)
            return loss, gradients

        def add_part(total: Params, part: tuple[Any, PRNGKeyArray]) -> tuple[Params, Loss]:
            gradients, loss = differentiate(params, *part)
            return optax.tree.add_scale(total, loss.weight, gradients), loss

        # A part takes every n-th row, so that it lies on all devices.
        split = jax.tree.map(
            lambda array: array.reshape(-1, parts, *array.shape[1:]).swapaxes(0, 1), batch
        )
        total, losses = jax.lax.scan(
            add_part, optax.tree.zeros_like(params), (split, jax.random.split(rng, parts))
        )
        weight = jnp.maximum(losses.weight.sum(), 1)
        loss = Loss(jnp.sum(losses.value * losses.weight) / weight, weight, losses.tokens.sum())
        return loss, optax.tree.scale(1 / weight, total)

    def _create(self, pretrained: Params) -> TrainState:
        params = self._learner.init(jax.random.key(self._settings.seed)) | pretrained
        return TrainState(jnp.zeros((), jnp.int32), params, self._optimizer.init(params))

    def _jit_step(self, trains: Trains) -> Any:
        def step(
            state: TrainState, frozen: Params, batch: Any, number: Array
        ) -> tuple[TrainState, dict[str, Array]]:
            rng = jax.random.fold_in(jax.random.key(self._settings.seed), number)
            loss, gradients = self.gradients(state.params, frozen, batch, rng, trains)
            updates, moments = self._optimizer.update(gradients, state.optimizer, state.params)
            params = optax.apply_updates(state.params, updates)
            advanced = TrainState(state.step + 1, params, moments)
            norm = optax.tree.norm(gradients)
            # A NaN holds the state still from then on, so the host can notice late with no loss.
            sound = jnp.isfinite(loss.value + norm) & (state.step == number)
            advanced = _unless_frozen(trains, optax.tree.where(sound, advanced, state), state)
            return advanced, {"loss": loss.value, "tokens": loss.tokens, "gradient_norm": norm}

        shardings = self._shardings, replicated(self._mesh)
        return jax.jit(step, donate_argnums=0, out_shardings=shardings)


def abstract(
    tree: Any, mesh: Mesh, own_rules: AxisRules = (), layout: Mapping[str, str | None] = STORED
) -> Any:
    """The shapes of parameters or state, each with its place on `mesh`."""
    return jax.tree.map(
        lambda array, sharding: jax.ShapeDtypeStruct(array.shape, array.dtype, sharding=sharding),
        tree,
        shardings_for(tree, mesh, own_rules, layout),
    )


def _unless_frozen(trains: Trains, updated: Any, kept: Any) -> Any:
    def choose(path: jax.tree_util.KeyPath, new: Array, old: Array) -> Array:
        names = dict_keys(path)  # A counter has none, and always advances.
        return old if names and not trains(names) else new

    return jax.tree.map_with_path(choose, updated, kept)
