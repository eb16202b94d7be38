"""Loading a transformers model, for the encoders that need the optional PyTorch extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from shutil import which
from typing import Any

from redistill.errors import InputError, how_to_install
from redistill.inputs.pretrained import unusable
from redistill.linear.devices import checked_device


def _has_torch() -> bool:
    return all(map(find_spec, ("torch", "transformers")))


def require_torch(purpose: str) -> None:
    if not _has_torch():
        raise InputError(f"{purpose} needs PyTorch and transformers. {how_to_install('images')}")


def wants_torch(device: str | None) -> bool:
    """Whether the device is other than the processor. None means a CUDA GPU if there is one."""
    if device is not None:
        return device != "cpu"
    # Importing PyTorch to ask takes seconds, so first look for its build and for the driver.
    if not _has_torch() or "+cpu" in version("torch"):
        return False
    return which("nvidia-smi") is not None and torch_device(None).type == "cuda"


def torch_device(name: str | None) -> Any:
    """Return the named device, or by default a GPU if there is one."""
    import torch

    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    return torch.device(checked_device(name) or "cpu")


def load_torch_model(folder: Path, device_name: str | None, **config: Any) -> tuple[Any, bool]:
    """Return the network on its device, and whether its pooler is trained."""
    import torch
    from transformers import AutoModel

    device = torch_device(device_name)
    with loading(folder):
        network, report = AutoModel.from_pretrained(
            folder,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
            **config,
        )
    # A missing weight is filled with random numbers, which differ in the next process.
    missing = [key for key in report["missing_keys"] if "num_batches_tracked" not in key]
    if lacking := [key for key in missing if "pooler" not in key and "mask_token" not in key]:
        raise unusable(folder, f"lacks the weight {lacking[0]}")
    return network.eval().to(device), all("pooler" not in key for key in missing)


@contextmanager
def loading(folder: Path) -> Iterator[None]:
    """Keep transformers' bars and reports off the terminal, and its errors to one message."""
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except Exception as error:  # Its loaders share no narrower base.
        reason = str(error).strip().partition("\n")[0]
        raise unusable(folder, f"cannot be loaded ({reason})") from error
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
