"""Small made-up corpora, and the flags that shrink a config to train in seconds."""

import json
import random

import jax
import numpy as np

from simplax.training.experiments import load_config, resolve
from simplax_launch.arguments.config import split_overrides

NOUNS = ("cat", "dog", "fox", "owl", "hen", "bee", "cow", "elk")
ADJECTIVES = ("old", "red", "shy", "big")
VERBS = ("saw", "met", "fed", "led")


def toy_pairs(count, seed=0):
    """The target drops the adjective and says "saw" for "observed"."""
    rng = random.Random(seed)
    for _ in range(count):
        first, second = rng.sample(NOUNS, 2)
        verb = rng.choice((*VERBS, "observed"))
        yield {
            "source": f"The {rng.choice(ADJECTIVES)} {first} {verb} the {second}.",
            "target": f"The {first} {verb.replace('observed', 'saw')} the {second}.",
            "before": [f"A {second} came."] * rng.randint(0, 1),
            "after": [f"The {first} left."] * rng.randint(0, 1),
        }


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def flags(settings):
    return [f"--config.{key}={value}" for key, value in settings.items()]


def shrunk(family, **more):
    settings = {
        "model.width": 32,
        "model.heads": 2,
        "model.feed_forward": 32,
        "model.encoder_layers": 1,
        "model.decoder_layers": 1,
        "text.min_count": 1,
        "train.buckets": 16,
        "train.shapes": 0,
        "train.batch_tokens": 0,
        "train.batch_size": 15,
        "train.eval_every": 1000,
        "decode.buckets": 16,
        "decode.batch_size": 8,
        "decode.judge": "",
        "data.max_valid": 8,
    }
    if family == "sdiss":
        settings |= {"model.graph_layers": 1, "model.graph_head_size": 8}
    else:
        settings |= {"model.context_layers": 1, "model.context_tokens": 8}
    return flags(settings | {key.replace("__", "."): value for key, value in more.items()})


def task_for(config, options):
    """The training task that `simplax train --config CONFIG OPTIONS` would make."""
    family, settings = resolve(load_config(config), split_overrides(options)[1])
    return family.task(settings)


def quick_learning(steps):
    settings = {"name": "adam", "learning_rate": 0.01, "schedule": "linear", "warmup_steps": 20}
    return flags(
        {f"optimizer.{key}": value for key, value in settings.items()} | {"train.steps": steps}
    )


def checkpoint(workdir, step):
    """Every array of a checkpoint, by name."""
    import orbax.checkpoint as ocp  # Slow to import, and few tests need it.

    with ocp.PyTreeCheckpointer() as checkpointer:
        folder = workdir / "checkpoints" / str(step) / "state"
        shapes = checkpointer.metadata(folder).item_metadata.tree
        state = checkpointer.restore(
            folder, restore_args=jax.tree.map(lambda _: ocp.RestoreArgs(np.ndarray), shapes)
        )
    return {jax.tree_util.keystr(path): array for path, array in jax.tree.leaves_with_path(state)}
