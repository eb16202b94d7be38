"""Finding a pretrained model's files, on the hub or in a folder, and telling if they changed."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from redistill.arrays import Floats
from redistill.errors import InputError
from redistill.inputs.cache import file_digest

_SETTINGS = ("*.json",)


@dataclass(frozen=True)
class Layout:
    """The files that one family of models is made of."""

    # Given the folder of settings: the patterns of each usable form, the preferred form first.
    weights: Callable[[Path], Sequence[Sequence[str]]]
    settings: Callable[[Path], list[bytes]]  # All else that decides the model's output.
    # Given that folder and the weights: more files of weights, which those name.
    companions: Callable[[Path, list[Path]], list[Path]] = lambda folder, weights: []
    offline_cure: str = ""


class Pretrained:
    """A model by name. Nothing is read or downloaded before `folder` is asked for."""

    def __init__(
        self,
        layout: Layout,
        name: str,
        *,
        revision: str | None = None,
        digest: str | None = None,
        local_copy: str | Path | None = None,
    ) -> None:
        self._layout = layout
        self._name = name
        self._revision = revision
        self._expected_digest = digest
        self._place = str(Path(local_copy).expanduser().absolute()) if local_copy else name

    @classmethod
    def from_state(cls, layout: Layout, state: dict[str, Any], copy: str | None) -> "Pretrained":
        identity = {key: state[key] for key in ("name", "revision", "digest")}
        return cls(layout, **identity, local_copy=copy)

    @cached_property
    def settings_folder(self) -> Path:
        """A folder with the model's JSON files, for which no weights are downloaded."""
        if (folder := self._local_folder()) is None:
            folder = self._snapshot([])
            self._revision = folder.name
        return folder

    @property
    def folder(self) -> Path:
        return self._checked[0]

    @property
    def digest(self) -> str:
        """A hash of the weights and settings, wherever they are kept."""
        return self._checked[1]

    @property
    def weights(self) -> list[Path]:
        return self._weights_in(self.folder)

    def state(self) -> dict[str, Any]:
        digest = self._expected_digest or self.digest
        return {"name": self._name, "revision": self._revision, "digest": digest}

    def unopened(self) -> "Pretrained":
        """Return the same model for another machine, which may keep the files elsewhere."""
        copy = self._place if Path(self._place).is_absolute() else None
        return Pretrained(self._layout, **self.state(), local_copy=copy)

    @cached_property
    def _checked(self) -> tuple[Path, str]:
        if folder := self._already_downloaded():
            with suppress(InputError):  # The copy may be partial.
                return folder, self._checked_digest(folder)
        folder = self._local_folder() or self._download()
        return folder, self._checked_digest(folder)

    def _local_folder(self) -> Path | None:
        folder = Path(self._place).expanduser()
        if folder.is_dir():
            if self._expected_digest is None:
                self._name = str(folder.resolve())
            return folder
        if folder.is_absolute() or self._place.startswith("."):
            raise InputError(
                f"The encoder folder {self._place} does not exist. "
                "Pass the folder that holds the model as --encoder FOLDER."
            )
        return None

    def _already_downloaded(self) -> Path | None:
        """Spare a saved run the network. A new fit asks the hub, in case the copy is partial."""
        if self._expected_digest is None or self._revision is None or self._local_folder():
            return None
        from huggingface_hub.constants import HF_HUB_CACHE  # The client is slow to import.

        repository = "models--" + self._place.replace("/", "--")
        return Path(HF_HUB_CACHE, repository, "snapshots", self._revision)

    def _download(self) -> Path:
        folder = self.settings_folder
        for patterns in self._layout.weights(folder):
            self._snapshot(patterns)
            if weights := self._weights_in(folder):
                companions = self._layout.companions(folder, weights)
                if lacking := [file for file in companions if not file.exists()]:
                    self._snapshot([file.relative_to(folder).as_posix() for file in lacking])
                break
        return folder

    def _snapshot(self, patterns: Sequence[str]) -> Path:
        from huggingface_hub import errors, snapshot_download
        from tqdm.auto import tqdm

        class BarOnceSlow(tqdm):
            """Shows a real download, and nothing when every file is already here."""

            def __init__(self, *args: Any, **options: Any) -> None:
                options.pop("name", None)
                super().__init__(*args, **options | {"delay": 2, "leave": False, "disable": None})

        try:
            return Path(
                snapshot_download(
                    self._place,
                    revision=self._revision,
                    allow_patterns=[*_SETTINGS, *patterns],
                    tqdm_class=BarOnceSlow,
                )
            )
        except errors.GatedRepoError as error:
            raise self._gated() from error
        except (errors.HFValidationError, errors.RepositoryNotFoundError) as error:
            raise InputError(
                f"The encoder {self._place!r} is neither a folder nor a model that you can reach "
                "on the Hugging Face hub. Check the name given to --encoder."
            ) from error
        except Exception as error:  # The client's network errors share no narrower base.
            if isinstance(error.__cause__, errors.GatedRepoError):  # As a file's download has it.
                raise self._gated() from error
            revision = f" --revision {self._revision}" if self._revision else ""
            cure = self._layout.offline_cure if self._expected_digest is None else ""
            raise InputError(
                f"The encoder {self._place!r} could not be downloaded. Check its name and the "
                "network connection. Without a network, run "
                f"`hf download {self._place}{revision} --local-dir FOLDER` on another machine, "
                f"copy FOLDER here and pass --encoder FOLDER.{cure}"
            ) from error

    def _gated(self) -> InputError:
        return InputError(
            f"The encoder {self._place!r} is gated. Accept its terms at "
            f"https://huggingface.co/{self._place}, then log in with `hf auth login` or set "
            "HF_TOKEN."
        )

    def _weights_in(self, folder: Path) -> list[Path]:
        for patterns in self._layout.weights(folder):
            if files := sorted(file for pattern in patterns for file in folder.glob(pattern)):
                return files
        return []

    def _checked_digest(self, folder: Path) -> str:
        weights = self._weights_in(folder)
        if not weights:
            forms = " or ".join(patterns[0] for patterns in self._layout.weights(folder))
            raise InputError(
                f"The encoder {self._place} has no {forms}. Pass another model as --encoder."
            )
        try:
            parts = [hashlib.sha256(part).digest() for part in self._layout.settings(folder)]
            parts += map(file_digest, weights)
            companions = self._layout.companions(folder, weights)
            more = [file_digest(file) for file in companions if file not in weights]
        except OSError as error:
            raise InputError(
                f"The encoder {self._place} has no readable {Path(error.filename).name}. Pass a "
                "complete model for this kind of data as --encoder."
            ) from error
        # Format 1 stored the hash without the companions.
        bare, whole = (hashlib.sha256(b"".join(p)).hexdigest()[:32] for p in (parts, parts + more))
        if self._expected_digest not in (None, bare, whole):
            revision = f", revision {self._revision}" if self._revision else ""
            raise InputError(
                f"The encoder {self._place} is not the one that this run was fitted with "
                f"({self._name}{revision}): its weights or settings have changed. "
                "Pass a copy of the original as --encoder FOLDER, or fit again."
            )
        return whole


class Weights(dict[str, Floats]):
    """A model's tensors as float32, without the prefix that a task head gives their names."""

    def __init__(self, files: Sequence[Path], prefix: str = "", only: str = "") -> None:
        self._folder = files[0].parent
        for file in files:
            try:
                with safe_open(file, "numpy") as tensors:
                    for name in tensors.keys():  # noqa: SIM118 (not a dict)
                        key = name.removeprefix(prefix).replace("Norm.gamma", "Norm.weight")
                        key = key.replace("Norm.beta", "Norm.bias")
                        if not key.startswith(only):
                            continue
                        if tensors.get_slice(name).get_dtype() == "BF16":
                            import ml_dtypes  # noqa: F401 (teaches NumPy the type, slowly)
                        self[key] = tensors.get_tensor(name).astype(np.float32, copy=False)
            except SafetensorError as error:
                raise InputError(f"{file} is damaged. Copy the encoder again.") from error

    def __missing__(self, key: str) -> Floats:
        raise unusable(self._folder, f"lacks the weight {key}")


def read_settings(path: Path) -> Any:
    """Return the contents of a model's JSON file, or nothing if it has none."""
    try:
        return json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON. Copy the encoder again.") from error


def unusable(folder: Path, fault: str) -> InputError:
    return InputError(f"The encoder in {folder} {fault}. Pass another as --encoder.")
