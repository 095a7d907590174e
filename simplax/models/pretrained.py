"""The files of a pretrained model in the Hugging Face layout, in a folder or on the hub."""

import contextlib
import dataclasses
import functools
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

from input_pipeline.errors import InputError
from simplax.config.backbone import BackboneSettings
from simplax.storage.hub import fetch
from simplax.storage.model_folder import read_json

_CONFIG, _WEIGHTS, _INDEX = "config.json", "model.safetensors", "model.safetensors.index.json"
_TOKENIZER, _SENTENCEPIECE = "tokenizer.json", "spiece.model"


@dataclasses.dataclass(frozen=True)
class Pretrained:
    """The files of the model that `settings` name. Each is fetched when first needed."""

    settings: BackboneSettings

    def config(self) -> dict[str, Any]:
        """Its config.json."""
        return read_json(self._file(_CONFIG))

    def tensors(self, names: Mapping[str, str]) -> Iterator[tuple[str, np.ndarray]]:
        """Reads weights in float32, one at a time. `names` gives our name for each of theirs."""
        wanted = dict(names)
        for path in self._weight_files:
            with _opened(path) as stored:
                for name in wanted.keys() & stored.keys():
                    yield wanted.pop(name), np.asarray(stored.get_tensor(name), np.float32)
        if wanted:
            raise InputError(f"{self} has no weight named {next(iter(wanted))}")

    def rows(self, name: str, indices: np.ndarray) -> np.ndarray:
        """Reads some rows of a weight, [*indices.shape, width], and leaves the rest on the disk."""
        distinct, places = np.unique(indices, return_inverse=True)
        for path in self._weight_files:
            with _opened(path) as stored:
                if name in stored.keys():  # noqa: SIM118 (it is no dict)
                    table = stored.get_slice(name)
                    found = [table[row : row + 1] for row in distinct.tolist()]
                    return np.concatenate(found, dtype=np.float32)[places]
        raise InputError(f"{self} has no weight named {name}")

    def __str__(self) -> str:
        return self.settings.folder or self.settings.name

    @property
    def revision(self) -> str:
        """Its commit on the hub; empty for a folder."""
        return "" if self.settings.folder else self._file(_CONFIG).parent.name

    def subwords(self) -> list[tuple[str, float]]:
        """Each subword and its log-probability, in the model's order."""
        path = self._file(_TOKENIZER, _SENTENCEPIECE)
        if path.name == _TOKENIZER:
            return [(text, score) for text, score in read_json(path)["model"]["vocab"]]
        import sentencepiece

        model = sentencepiece.SentencePieceProcessor(model_file=str(path))
        known = [(model.id_to_piece(index), model.get_score(index)) for index in range(len(model))]
        return known + [(f"<extra_id_{number}>", 0.0) for number in reversed(range(100))]

    def copy_to(self, folder: Path) -> None:
        """Copies the files that a model trained on it needs: the weights too, under LoRA."""
        paths = [self._file(_CONFIG), self._file(_TOKENIZER, _SENTENCEPIECE)]
        if self.settings.train == "lora":
            paths += [self._file(_WEIGHTS, _INDEX), *self._weight_files]
        folder.mkdir()
        for path in set(paths):
            shutil.copyfile(path, folder / path.name)

    @functools.cached_property
    def _weight_files(self) -> list[Path]:
        path = self._file(_WEIGHTS, _INDEX)
        if path.name == _WEIGHTS:
            return [path]
        return [self._file(name) for name in sorted(set(read_json(path)["weight_map"].values()))]

    def _file(self, *names: str) -> Path:
        """The first of `names` that the backbone has."""
        if not self.settings.folder:
            return fetch(self.settings.name, *names, revision=self.settings.revision)
        for name in names:
            path = Path(self.settings.folder).expanduser() / name
            if path.is_file():
                return path
        raise InputError(f"the backbone {self} has no {' or '.join(names)}")


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with safetensors.safe_open(path, "numpy") as stored:
            yield stored
    except (OSError, safetensors.SafetensorError) as error:
        raise InputError(f"{path} is damaged; delete it and try again") from error
