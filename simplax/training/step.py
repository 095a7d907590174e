"""The training state, and the one jitted step that advances it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.sharding import Mesh
from jaxtyping import Array, Int

from simplax.backbones.lora import merged
from simplax.model_folder import Params
from simplax.settings import Settings
from simplax.training.mesh import replicated
from simplax.training.task import Task


class TrainState(NamedTuple):
    step: Int[Array, ""]
    params: Params
    optimizer: optax.OptState


TrainStep = Callable[[TrainState, Params, Any], tuple[TrainState, dict[str, Array]]]


def initial_state(task: Task, optimizer: optax.GradientTransformation, mesh: Mesh, seed: int) -> TrainState:
    def create(pretrained: Params) -> TrainState:
        params = task.init(jax.random.key(seed)) | pretrained
        return TrainState(jnp.zeros((), jnp.int32), params, optimizer.init(params))

    return jax.jit(create, out_shardings=replicated(mesh))(task.pretrained)


def make_train_step(
    task: Task,
    optimizer: optax.GradientTransformation,
    trains: Callable[[tuple[str, ...]], bool],
    mesh: Mesh,
    settings: Settings,
) -> TrainStep:
    def unless_frozen(updated: Any, kept: Any) -> Any:
        # An optimiser's moments sit under the same dict keys as their parameter; its counters under none.
        def choose(path: jax.tree_util.KeyPath, new: Array, old: Array) -> Array:
            names = tuple(str(key.key) for key in path if isinstance(key, jax.tree_util.DictKey))
            return new if not names or trains(names) else old

        return jax.tree.map_with_path(choose, updated, kept)

    def step(state: TrainState, frozen: Params, batch: Any) -> tuple[TrainState, dict[str, Array]]:
        rng = jax.random.fold_in(jax.random.key(settings.seed), state.step)

        def objective(params: Params) -> tuple[Array, Array]:
            params = merged(unless_frozen(params, jax.lax.stop_gradient(params)), frozen)
            loss = task.loss(optax.tree.cast(params, settings.train.compute_dtype), batch, rng)
            return loss.value, loss.tokens

        (loss, tokens), gradients = jax.value_and_grad(objective, has_aux=True)(state.params)
        updates, moments = optimizer.update(gradients, state.optimizer, state.params)
        advanced = TrainState(state.step + 1, optax.apply_updates(state.params, updates), moments)
        metrics = {"loss": loss, "tokens": tokens, "gradient_norm": optax.tree.norm(gradients)}
        return unless_frozen(advanced, state), metrics

    return jax.jit(step, donate_argnums=0, out_shardings=replicated(mesh))
