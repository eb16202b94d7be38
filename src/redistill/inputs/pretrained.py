"""Finding a pretrained model's files, on the hub or in a folder, and telling if they changed."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from redistill.errors import InputError

_SETTINGS = ("*.json",)


@dataclass(frozen=True)
class Layout:
    """The files that one family of models is made of."""

    weights: Sequence[Sequence[str]]  # Patterns of each usable form, the preferred form first.
    settings: Callable[[Path], list[bytes]]  # All else that decides the model's output.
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
        folder = self._locate()
        digest = self._digest_of(folder)
        if self._expected_digest not in (None, digest):
            revision = f", revision {self._revision}" if self._revision else ""
            raise InputError(
                f"The encoder {self._place} is not the one that this run was fitted with "
                f"({self._name}{revision}): its weights or settings have changed. "
                "Pass a copy of the original as --encoder FOLDER, or fit again."
            )
        return folder, digest

    def _locate(self) -> Path:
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
        folder = self._already_downloaded() or self._download()
        self._revision = folder.name
        return folder

    def _already_downloaded(self) -> Path | None:
        """Spare a saved run the network. A new fit asks the hub, in case the copy is partial."""
        from huggingface_hub import try_to_load_from_cache

        if self._revision is None:
            return None
        config = try_to_load_from_cache(self._place, "config.json", revision=self._revision)
        if isinstance(config, str) and self._weights_in(Path(config).parent):
            return Path(config).parent
        return None

    def _download(self) -> Path:
        for patterns in self._layout.weights:
            folder = self._snapshot([*_SETTINGS, *patterns])
            if self._weights_in(folder):
                break
        return folder

    def _snapshot(self, patterns: list[str]) -> Path:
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
                    allow_patterns=patterns,
                    tqdm_class=BarOnceSlow,
                )
            )
        except (errors.HFValidationError, errors.RepositoryNotFoundError) as error:
            raise InputError(
                f"The encoder {self._place!r} is neither a folder nor a model that you can reach "
                "on the Hugging Face hub. Check the name given to --encoder."
            ) from error
        except Exception as error:  # The client's network errors share no narrower base.
            revision = f" --revision {self._revision}" if self._revision else ""
            cure = self._layout.offline_cure if self._expected_digest is None else ""
            raise InputError(
                f"The encoder {self._place!r} could not be downloaded. Check its name and the "
                "network connection. Without a network, run "
                f"`hf download {self._place}{revision} --local-dir FOLDER` on another machine, "
                f"copy FOLDER here and pass --encoder FOLDER.{cure}"
            ) from error

    def _weights_in(self, folder: Path) -> list[Path]:
        for patterns in self._layout.weights:
            if files := sorted(file for pattern in patterns for file in folder.glob(pattern)):
                return files
        return []

    def _digest_of(self, folder: Path) -> str:
        weights = self._weights_in(folder)
        if not weights:
            forms = " or ".join(patterns[0] for patterns in self._layout.weights)
            raise InputError(
                f"The encoder {self._place} has no {forms}. Pass another model as --encoder."
            )
        try:
            parts = [hashlib.sha256(part).digest() for part in self._layout.settings(folder)]
            for path in weights:
                with path.open("rb") as file:
                    parts.append(hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise InputError(
                f"The encoder {self._place} has no readable {Path(error.filename).name}. Pass a "
                "complete model for this kind of data as --encoder."
            ) from error
        return hashlib.sha256(b"".join(parts)).hexdigest()[:32]


def read_settings(path: Path) -> Any:
    """Return the contents of a model's JSON file, or nothing if it has none."""
    try:
        return json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON. Copy the encoder again.") from error
