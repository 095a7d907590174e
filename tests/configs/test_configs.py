import importlib
import json
import math
import shlex

import jax
import pytest

from simplax.config.conversion import flatten
from simplax.models.t5.lora import merged
from simplax.training.experiments import config_names, load_config, resolve
from simplax_launch.arguments.config import split_overrides
from tests.toys import flags, shrunk, task_for, toy_pairs, write_jsonl

ON_PAIRS = sorted(set(config_names()) - {"dm_parser", "meaning_judge"})


def distinct(names):
    """One config for each model, since those that differ in data or schedule trace the same."""
    by_model = {}
    for name in names:
        config = dict(flatten(load_config(name).to_dict()))
        switches = [
            value
            for key, value in config.items()
            if key.startswith(("family", "model.", "text.")) and isinstance(value, bool | str)
        ]
        by_model[*switches, bool(config["backbone.name"])] = name
    return sorted(by_model.values())


@pytest.fixture(scope="module")
def options_for(tmp_path_factory, backbone, deberta):
    """The flags that shrink a config, and give it toy data and the tiny T5."""
    folder, pairs = tmp_path_factory.mktemp("configs"), list(toy_pairs(40))
    pairs[0] |= {"source": "The old PERSON@1 ran.", "target": "PERSON@1 ran."}
    pairs[1] |= {"rejected": "The owl left.", "level": "strong"}
    train = write_jsonl(folder / "pairs.jsonl", pairs)
    judged = [{**pair, "output": pair["target"], "label": "G"} for pair in pairs]
    judged += [{**pair, "output": "The owl left.", "label": "W"} for pair in pairs]
    judged_train = write_jsonl(folder / "judged.jsonl", judged)
    judged_valid = write_jsonl(folder / "judged_valid.jsonl", judged[::9])

    def options(name):
        config = load_config(name)
        own = {"data.train": train, "text.entities": "anonymised"}
        if config.backbone.name:
            own = {"data.train": train, "backbone.folder": backbone, "train.buckets": 48}
        if name == "meaning_judge":
            judged_files = {"data.train": judged_train, "data.valid": judged_valid}
            return flags(own | judged_files | {"backbone.folder": deberta})
        return shrunk(config.family) + flags(own)

    return options


@pytest.mark.parametrize("name", [*distinct(ON_PAIRS), "meaning_judge"])
def test_a_configs_model_takes_its_first_batch(options_for, name):
    """Compiling is what takes the time, so running it is left to the slow test below."""
    task = task_for(name, options_for(name))
    batch = next(task.stages()[0].batches(range(1), range))

    def loss(rng):
        return task.loss(merged(task.init(rng), task.frozen), batch, rng).value

    assert jax.eval_shape(loss, jax.random.key(0)).shape == ()


@pytest.mark.slow
@pytest.mark.parametrize("name", [*ON_PAIRS, "meaning_judge"])
def test_every_config_trains_and_validates_shrunk(simplax, tmp_path, options_for, name):
    options = [*options_for(name), "--config.train.steps=2"]
    if name in ON_PAIRS:
        options.append("--config.validation.beam=2")
    simplax("train", "--config", name, "--workdir", tmp_path / "run", *options)
    last = json.loads((tmp_path / "run/metrics.jsonl").read_text().splitlines()[-1])
    assert (last.pop("split"), last["step"]) == ("valid", 2)
    assert all(map(math.isfinite, last.values()))
    assert (tmp_path / "run/model/weights.safetensors").is_file()


@pytest.mark.parametrize("name", config_names())
def test_the_command_at_a_configs_head_gives_sound_settings_for_it(name):
    head = importlib.import_module(f"simplax_configs.{name}").__doc__.replace("\\\n", " ")
    command = next(line for line in head.splitlines() if "simplax train" in line)
    words, overrides = split_overrides(shlex.split(command))
    assert words[:5] == ["simplax", "train", "--config", name, "--workdir"]
    _, settings = resolve(load_config(name), overrides)
    assert settings.data.train or settings.data.corpus != "pairs"
