"""The loop and its workdir, on a linear model."""

import contextlib
import json
import math
import os
import shutil
import signal
import sys
import types

import jax
import jax.numpy as jnp
import numpy as np
import orbax.checkpoint as ocp
import pytest

from simplax import InputError
from simplax.config.settings import OptimizerSettings
from simplax.storage.model_folder import SavedModel
from simplax.training import lookahead
from simplax.training.loop import train
from simplax.training.optimizers import make_optimizer, make_schedule
from simplax.training.run import checkpoints
from tests import linear_task
from tests.linear_task import LinearTask, settings


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(checkpoints, "RETRY_SECONDS", (0, 0))


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """An undisturbed run of 10 steps, with checkpoints at 5 and 10."""
    workdir = tmp_path_factory.mktemp("whole")
    train(LinearTask, settings(), workdir)
    return workdir


@pytest.fixture
def finished(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "run")


def weights(workdir):
    return (workdir / "model/weights.safetensors").read_bytes()


def logged(workdir):
    records = map(json.loads, (workdir / "metrics.jsonl").read_text().splitlines())
    return [(record["split"], record["step"], record["loss"]) for record in records]


def saved_steps(workdir):
    return sorted(int(path.name) for path in (workdir / "checkpoints").iterdir())


def contents(workdir):
    return {path: path.read_bytes() for path in workdir.rglob("*") if path.is_file()}


def record(workdir):
    return json.loads((workdir / "run.json").read_text())


def scoring(*values):
    """A task whose validations give these values of SARI."""
    left = iter(values)

    class Scripted(LinearTask):
        def evaluate(self, params):
            return {"loss": 0.0, "sari": next(left)}

    return Scripted


def test_the_command_trains_and_a_redirected_log_has_lines_but_no_bar(
    simplax, tmp_path, monkeypatch
):
    monkeypatch.setattr(linear_task.NoisyTask, "loss", LinearTask.loss)
    longer = ["--config.train.steps=80", "--config.train.eval_every=40"]
    outcome = simplax("train", "--config", linear_task.__file__, "--workdir", tmp_path, *longer)
    kernel = SavedModel.open(tmp_path / "model").params()["kernel"]
    np.testing.assert_allclose(kernel, 2 * np.eye(4), atol=0.1)
    assert [step for split, step, _ in logged(tmp_path) if split == "valid"] == [40, 80]
    assert b"train/tokens_per_second" in next((tmp_path / "tensorboard").iterdir()).read_bytes()
    assert "step 40 of 80: loss" in outcome.err
    assert "\r" not in outcome.err and "%|" not in outcome.err


def test_a_terminal_gets_the_bar_and_the_profiler_its_steps(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    train(LinearTask, settings(train__epochs=1, train__profile_steps=(1, 3)), tmp_path)
    assert "5/5" in capsys.readouterr().err
    assert list(tmp_path.glob("tensorboard/plugins/profile/*/*.xplane.pb"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_the_run_resumes_to_the_same_bits(whole, tmp_path, number, monkeypatch):
    monkeypatch.setattr(lookahead, "_BATCHES_AHEAD", 0)  # So that the signal comes at a known step.

    class Interrupted(LinearTask):
        def batch(self, step):
            if step == 6:
                os.kill(os.getpid(), number)
            return super().batch(step)

    with pytest.raises(KeyboardInterrupt):
        train(Interrupted, settings(), tmp_path)
    assert saved_steps(tmp_path) == [5, 7]
    train(LinearTask, settings(), tmp_path)
    assert weights(tmp_path) == weights(whole)
    assert record(tmp_path) == record(whole)


def test_sigterm_while_the_data_is_prepared_stops_at_once(tmp_path):
    def prepare(settings):
        signal.raise_signal(signal.SIGTERM)
        pytest.fail("it went on")

    with pytest.raises(KeyboardInterrupt):
        train(prepare, settings(), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_sigterm_whose_exception_gets_dropped_still_stops_the_run(tmp_path):
    def prepare(settings):
        with contextlib.suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGTERM)
        return LinearTask(settings)

    with pytest.raises(KeyboardInterrupt):
        train(prepare, settings(), tmp_path)
    assert saved_steps(tmp_path) == [1]


def test_the_best_model_is_kept_and_patience_stops_the_run(tmp_path):
    patient = settings(train__epochs=8, train__patience=2)
    assert train(scoring(math.nan, 3.0, 2.0, 2.5, 9.0), patient, tmp_path).best_step == 10
    assert saved_steps(tmp_path) == [15, 20]
    assert train(scoring(), patient, tmp_path).best_step == 10


def test_a_model_that_is_ruled_out_is_never_exported(tmp_path):
    with pytest.raises(InputError, match="no validation gave a usable score"):
        train(scoring(-math.inf), settings(train__epochs=1), tmp_path)
    assert not (tmp_path / "model").exists()


def test_a_nan_stops_the_run_and_the_last_good_state_is_saved(whole, tmp_path):
    class Diverging(LinearTask):
        def batch(self, step):
            return super().batch(step) * np.float32(np.nan if step == 7 else 1)

    with pytest.raises(FloatingPointError, match="at step 8"):
        train(Diverging, settings(), tmp_path)
    assert saved_steps(tmp_path) == [5, 7]
    train(LinearTask, settings(), tmp_path)
    assert weights(tmp_path) == weights(whole)


def test_a_finished_run_is_left_as_it_is_and_other_settings_are_refused(finished):
    before = contents(finished)
    assert train(LinearTask, settings(train__log_every=7), finished).best_step == 10
    with pytest.raises(InputError, match=r"learning_rate=0.2, not 0.5, and no steps are left"):
        train(LinearTask, settings(optimizer__learning_rate=0.5), finished)
    assert contents(finished) == before


def test_a_run_that_goes_on_under_another_score_exports_and_records_both_legs(whole, finished):
    by_loss = settings(train__epochs=3, validation__select_by="loss")

    class Closer(LinearTask):  # Its losses are all above the best that the first leg saw.
        def evaluate(self, params):
            is_old = np.array_equal(params["kernel"], old_best["kernel"])
            return {"loss": 9.0, "sari": 99.0} if is_old else {"loss": 8.0, "sari": 1.0}

    old_best = SavedModel.open(whole / "model").params()
    assert train(Closer, by_loss, finished).best_step == 15
    assert weights(finished) != weights(whole)
    legs = [*record(finished)["earlier"], record(finished)]
    assert [(leg["from_step"], leg["config"]["validation"]["select_by"]) for leg in legs] == [
        (0, "sari"),
        (10, "loss"),
    ]


def test_a_run_whose_model_was_moved_away_goes_on_to_export_another(finished, tmp_path):
    train(scoring(2.0, 1.0), settings(train__epochs=3), finished)
    (finished / "model").rename(tmp_path / "moved")
    assert train(scoring(0.0), settings(train__epochs=4), finished).best_step == 20
    assert weights(finished)


@pytest.mark.parametrize("also", [None, "run.json"])
def test_a_model_without_checkpoints_is_never_replaced(whole, finished, also):
    shutil.rmtree(finished / "checkpoints")
    if also:
        (finished / also).unlink()
    with pytest.raises(InputError, match="training would replace it"):
        train(LinearTask, settings(), finished)
    assert weights(finished) == weights(whole)


@pytest.mark.parametrize("init_from", ["", "a-model"])
def test_a_run_that_dies_in_its_first_export_resumes(tmp_path, init_from):
    class Dying(LinearTask):
        def export(self, params, folder):
            raise SystemExit

    short = settings(train__epochs=1, train__init_from=init_from)
    with pytest.raises(SystemExit):
        train(Dying, short, tmp_path)
    progress = train(scoring(-1.0), short, tmp_path)
    assert progress.best_step == (0 if init_from else 5) and weights(tmp_path)
    assert bool(progress.first_scores) == bool(init_from)


def test_steps_that_are_run_again_are_logged_once(whole, finished):
    shutil.rmtree(finished / "checkpoints/10")
    with (finished / "metrics.jsonl").open("a") as stream:
        stream.write('{"split": "tra')
    train(LinearTask, settings(), finished)
    assert logged(finished) == logged(whole)


@pytest.mark.parametrize("make", [os.link, os.symlink, shutil.copy])
def test_validating_on_the_training_file_is_refused_before_any_work(write, tmp_path, make):
    pairs, same = write("pairs.csv", "a,b\n"), tmp_path / "valid.csv"
    make(pairs, same)
    with pytest.raises(InputError, match="same contents as the training file"):
        train(None, settings(data__train=str(pairs), data__valid=str(same)), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_warm_up_longer_than_the_run_is_cut_so_that_the_rate_is_reached(tmp_path, caplog):
    train(LinearTask, settings(optimizer__warmup_steps=4000, train__eval_every=10), tmp_path)
    last = json.loads((tmp_path / "metrics.jsonl").read_text().splitlines()[0])
    assert last["learning_rate"] == pytest.approx(0.2)
    assert "the warm-up is cut to 1" in caplog.text and record(tmp_path)["warmup_steps"] == 1


@pytest.mark.parametrize(("dtype", "precision"), [("float32", "highest"), ("bfloat16", "default")])
def test_products_have_the_precision_of_the_dtype_and_it_is_recorded(tmp_path, dtype, precision):
    class Watched(LinearTask):
        def loss(self, params, batch, rng):
            program = jax.make_jaxpr(super().loss)(params, batch, rng)
            assert ("HIGHEST" in str(program)) == (dtype == "float32")
            raise SystemExit

    with pytest.raises(SystemExit):
        train(Watched, settings(train__compute_dtype=dtype), tmp_path)
    assert record(tmp_path)["matmul_precision"] == precision


def damage(checkpoint, how):
    if how == "half-written":
        checkpoint.rename(checkpoint.with_name(f"{checkpoint.name}.orbax-checkpoint-tmp"))
    elif how == "emptied":
        shutil.rmtree(checkpoint / "state")
    elif how == "altered":
        notes = checkpoint / "progress/metadata"
        notes.write_text(notes.read_text().replace('"checksum": ', '"checksum": 1'))
    else:
        pattern = "*" if how == "cut" else "d/*"
        for path in filter(os.path.isfile, checkpoint.rglob(pattern)):
            half = path.read_bytes()[: path.stat().st_size // 2]
            path.write_bytes(half if how == "cut" else half.ljust(path.stat().st_size, b"\0"))


@pytest.mark.parametrize("how", ["half-written", "emptied", "altered", "cut", "zeroed"])
def test_a_damaged_checkpoint_falls_back_to_the_one_before(whole, finished, caplog, how):
    damage(finished / "checkpoints/10", how)
    shutil.rmtree(finished / "model")
    train(LinearTask, settings(), finished)
    assert weights(finished) == weights(whole) and saved_steps(finished) == [5, 10]
    assert "checkpoint 10 is" in caplog.text
    assert len(list(finished.glob("damaged-checkpoint-10-*"))) == (how != "half-written")


def test_if_every_checkpoint_is_damaged_none_is_touched(finished):
    for step in ("5", "10"):
        damage(finished / "checkpoints" / step, "emptied")
    before = contents(finished)
    with pytest.raises(InputError, match="every checkpoint"):
        train(LinearTask, settings(), finished)
    assert contents(finished) == before


@pytest.mark.parametrize(
    "error", [OSError(5, "Input/output error"), ValueError("UNAVAILABLE: 503"), FileNotFoundError()]
)
def test_a_passing_read_error_is_tried_again(finished, monkeypatch, error):
    errors, restore = [error, error], ocp.StandardCheckpointHandler.restore

    def flaky(*arguments, **named):
        if errors:
            raise errors.pop()
        return restore(*arguments, **named)

    monkeypatch.setattr(ocp.StandardCheckpointHandler, "restore", flaky)
    before = contents(finished)
    assert train(LinearTask, settings(), finished).best_step == 10
    assert contents(finished) == before and not errors


@pytest.mark.parametrize("name", ["state/manifest.ocdbt", "progress/metadata"])
def test_a_lasting_read_error_stops_with_its_cause_and_moves_nothing(finished, name):
    unreadable = finished / "checkpoints/10" / name
    unreadable.unlink()
    unreadable.symlink_to(unreadable.name)  # Unlike a file's mode, this also stops root.
    with pytest.raises(OSError, match=r"cannot read checkpoint 10 .* levels of symbolic links"):
        train(LinearTask, settings(), finished)
    assert saved_steps(finished) == [5, 10]


def test_a_second_run_in_the_same_workdir_is_refused(finished):
    def start_another(settings):
        with pytest.raises(InputError, match="another run is using"):
            train(LinearTask, settings, finished)
        return LinearTask(settings)

    assert train(start_another, settings(), finished).best_step == 10


def test_a_disk_with_no_room_is_named_and_the_checkpoints_stay(finished, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: types.SimpleNamespace(free=0))
    with pytest.raises(OSError, match="the disk is full"):
        train(LinearTask, settings(train__epochs=3), finished)
    assert saved_steps(finished) == [5, 10]


def test_another_run_is_refused_with_what_differs(finished, monkeypatch, write):
    with pytest.raises(InputError, match=r"config.seed=0, not 1"):
        train(None, settings(train__epochs=3, seed=1), finished)
    with pytest.raises(InputError, match="other validation data, and no steps are left"):
        train(LinearTask, settings(data__valid=str(write("new.csv", "a,b\n"))), finished)
    monkeypatch.setattr(LinearTask, "fingerprint", "other")
    with pytest.raises(InputError, match="other training data"):
        train(LinearTask, settings(), finished)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format_version": 99}', "format version 99"),
        *((text, "missing or damaged") for text in ("", "[]", '{"format_version": 1}')),
    ],
)
def test_a_record_that_cannot_be_read_is_refused(finished, text, message):
    (finished / "run.json").write_text(text)
    with pytest.raises(InputError, match=message):
        train(None, settings(), finished)


def test_the_sdiss_schedule_is_the_papers_formula():
    schedule = make_schedule(OptimizerSettings(learning_rate=(256 * 4000) ** -0.5), 10**6)
    for step in (1, 100, 4000, 50_000):
        formula = 256**-0.5 * min(step**-0.5, step * 4000**-1.5)
        assert schedule(step - 1) == pytest.approx(formula, rel=1e-5)


def test_only_the_control_layers_get_the_boost():
    optimizer = make_optimizer(OptimizerSettings(control_boost=30.0), lambda step: 0.1)
    params = {name: {"kernel": jnp.ones(1)} for name in ("controls_decoder", "keep_mark")}
    updates, _ = optimizer.update(params, optimizer.init(params), params)
    np.testing.assert_allclose(jax.tree.leaves(updates), [[-3.0], [-0.1]], rtol=1e-4)


def test_adagrad_clips_and_then_accumulates():
    optimizer = make_optimizer(OptimizerSettings(name="adagrad", clip_norm=2.0), lambda step: 0.1)
    params = {"w": jnp.zeros(2)}
    updates, _ = optimizer.update({"w": jnp.array([3.0, 4.0])}, optimizer.init(params), params)
    clipped = np.array([1.2, 1.6])
    np.testing.assert_allclose(updates["w"], -0.1 * clipped / np.sqrt(0.1 + clipped**2), rtol=1e-5)
