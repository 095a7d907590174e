"""Optax optimisers and learning-rate schedules from settings."""

import dataclasses

import jax
import jax.numpy as jnp
import optax

from simplax.config.settings import OptimizerSettings
from simplax.models.t5.model import is_control_layer
from simplax.runtime.sharding import dict_keys


def fit_warmup(settings: OptimizerSettings, total_steps: int) -> OptimizerSettings:
    """Returns `settings`, with a warm-up that would outlast the run cut to a tenth of the run."""
    if settings.warmup_steps < total_steps:
        return settings
    return dataclasses.replace(settings, warmup_steps=total_steps // 10)


def make_schedule(settings: OptimizerSettings, total_steps: int) -> optax.Schedule:
    """Returns a linear warm-up to `settings.learning_rate`, followed by the named decay.

    Args:
        settings: The peak rate, the length of the warm-up and the name of the decay.
        total_steps: The last step. The linear and cosine decays reach zero just after it.
    """
    warmup = max(settings.warmup_steps, 1)

    def schedule(count: jax.typing.ArrayLike) -> jax.Array:
        step = jnp.asarray(count, jnp.float32) + 1
        progress = jnp.clip((step - warmup) / max(total_steps + 1 - warmup, 1), 0, 1)
        decays: dict[str, jax.typing.ArrayLike] = {
            "constant": 1.0,
            "inverse_sqrt": jnp.sqrt(warmup / step),
            "linear": 1 - progress,
            "cosine": (1 + jnp.cos(jnp.pi * progress)) / 2,
        }
        share = jnp.where(step < warmup, step / warmup, decays[settings.schedule])
        return settings.learning_rate * share

    return schedule


def make_optimizer(
    settings: OptimizerSettings, schedule: optax.Schedule
) -> optax.GradientTransformation:
    """Returns Adam or Adagrad, with clipping and L2 before it and weight decay after it.

    Checkpoints store the state of each link by its place in the chain, so the order is fixed.
    """
    if settings.name == "adam":
        scale = optax.scale_by_adam(settings.beta1, settings.beta2, settings.epsilon)
    else:
        scale = optax.scale_by_rss(settings.initial_accumulator, settings.epsilon)
    return optax.chain(
        optax.clip_by_global_norm(settings.clip_norm) if settings.clip_norm else optax.identity(),
        optax.add_decayed_weights(settings.l2),
        scale,
        optax.add_decayed_weights(settings.weight_decay, mask=_matrices),
        _stepping(schedule, settings.control_boost),
    )


def _stepping(schedule: optax.Schedule, control_boost: float) -> optax.GradientTransformation:
    """Scales updates by the rate, and the control layers' by `control_boost` too."""
    by_rate = optax.scale_by_learning_rate(schedule)

    def boost(path: jax.tree_util.KeyPath, update: jax.Array) -> jax.Array:
        return control_boost * update if is_control_layer(dict_keys(path)) else update

    def update(
        updates: optax.Updates, state: optax.OptState, params: optax.Params | None = None
    ) -> tuple[optax.Updates, optax.OptState]:
        return by_rate.update(jax.tree.map_with_path(boost, updates), state, params)

    return optax.GradientTransformation(by_rate.init, update)


def _matrices(params: optax.Params) -> optax.Params:
    return jax.tree.map(lambda array: array.ndim > 1, params)
