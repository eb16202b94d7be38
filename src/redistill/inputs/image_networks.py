"""Running a vision model on a picture: as a graph built here, or by PyTorch."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from redistill.arrays import Floats
from redistill.inputs.onnx_sessions import open_built
from redistill.inputs.pretrained import Weights, read_settings, unusable
from redistill.inputs.torch_models import load_torch_model, loading, require_torch

_CPU_BATCH, _GPU_BATCH = 8, 64
_VIT = {"resample": 2, "image_mean": 0.5, "image_std": 0.5, "do_center_crop": False}
_BIT = {"resample": 3, "do_center_crop": True}
# The steps of these processors are known, and these are their defaults.
_PROCESSORS: dict[str, dict[str, Any]] = {
    "ViTImageProcessor": _VIT,
    "ViTFeatureExtractor": _VIT,
    "BitImageProcessor": _BIT,
}


def can_be_built(folder: Path) -> bool:
    config = read_settings(folder / "config.json")
    return (
        config.get("model_type") in ("dinov2", "vit")
        and config.get("hidden_act", "gelu") == "gelu"
        and config.get("qkv_bias", True)
        and not config.get("use_swiglu_ffn")
        and isinstance(config.get("image_size"), int)
        and isinstance(config.get("patch_size"), int)
        and picture_steps(folder) is not None
    )


def picture_steps(folder: Path) -> dict[str, Any] | None:
    """Return the processor's settings if they are of a known kind, and give one size of picture."""
    own = read_settings(folder / "preprocessor_config.json")
    kind = own.get("image_processor_type") or own.get("feature_extractor_type")
    if kind not in _PROCESSORS:
        return None
    steps: dict[str, Any] = {"rescale_factor": 1 / 255, **_PROCESSORS[kind], **own}
    if isinstance(side := steps.get("size"), int) and kind.startswith("ViT"):
        steps["size"] = {"height": side, "width": side}
    steps["final"] = steps.get("crop_size" if steps["do_center_crop"] else "size")
    sides = {"height", "width"}
    is_plain = (
        all(steps.get(f"do_{step}", True) for step in ("resize", "rescale", "normalize"))
        and {"image_mean", "image_std"} <= steps.keys()
        and all(isinstance(steps.get(size), dict) for size in ("size", "final"))
        and steps["size"].keys() in (sides, {"shortest_edge"})
        and steps["final"].keys() == sides
    )
    return steps if is_plain else None


def resized(picture: Image.Image, steps: Mapping[str, Any]) -> Image.Image:
    """Resize a picture to the steps' `size`, and keep the `final` size from its middle."""
    size, final = steps["size"], steps["final"]
    if edge := size.get("shortest_edge"):
        width, height = (int(edge * length / min(picture.size)) for length in picture.size)
    else:
        width, height = size["width"], size["height"]
    left, top = (width - final["width"]) // 2, (height - final["height"]) // 2
    picture = picture.resize((width, height), steps["resample"])
    return picture.crop((left, top, left + final["width"], top + final["height"]))


class BuiltBackbone:
    """DINOv2 or ViT on ONNX Runtime."""

    batch_size = 1  # One picture's tokens already fill the processor's cache.
    threads = None  # Batches that may run at once: one for each core.

    def __init__(
        self, folder: Path, files: list[Path], digest: str | None = None, *, quantised: bool = True
    ) -> None:
        config, self._steps = read_settings(folder / "config.json"), picture_steps(folder) or {}
        self._side, final = config["patch_size"], self._steps["final"]
        self._grid = final["height"] // self._side, final["width"] // self._side

        def build() -> bytes:
            from redistill.inputs.onnx_graphs import vision_graph

            weights = Weights(files, f"{config['model_type']}.")
            return vision_graph(config, weights, self._grid, quantised=quantised)

        self._session = open_built(build, digest)

    def pixels(self, picture: Image.Image) -> Floats:
        """Return (patches, channels × side × side)."""
        steps, (rows, columns), side = self._steps, self._grid, self._side
        picture = resized(picture, steps).crop((0, 0, columns * side, rows * side))
        mean, spread = (np.array(steps[key], np.float32) for key in ("image_mean", "image_std"))
        values = (np.asarray(picture, np.float32) * steps["rescale_factor"] - mean) / spread
        patches = values.reshape(rows, side, columns, side, 3).transpose(0, 2, 4, 1, 3)
        return patches.reshape(rows * columns, -1)

    def embed(self, pixels: Sequence[Floats]) -> Floats:
        return self._session.run(None, {"input": np.stack(pixels)})[0]


class TorchBackbone:
    """Any vision model of transformers. `first_token` pools as runs of format 1 did."""

    threads = 1

    def __init__(self, folder: Path, device: str | None, *, first_token: bool) -> None:
        on_processor = device in (None, "cpu")
        require_torch("This picture model" if on_processor else f"Encoding pictures on {device!r}")
        from transformers import AutoImageProcessor

        # A masked autoencoder hides most of the picture at random, even when it is not training.
        is_masked = "mask_ratio" in read_settings(folder / "config.json")
        unmasked = {"mask_ratio": 0.0} if is_masked else {}
        whole, self._pooler_is_trained = load_torch_model(folder, device, **unmasked)
        with loading(folder):
            self._processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
        self._network = getattr(whole, "vision_model", whole)
        self._folder, self._first_token, self._device = folder, first_token, whole.device
        self.batch_size = _CPU_BATCH if self._device.type == "cpu" else _GPU_BATCH

    def pixels(self, picture: Image.Image) -> Floats:
        return self._processor(picture, return_tensors="pt")["pixel_values"][0].numpy()

    def embed(self, pixels: Sequence[Floats]) -> Floats:
        import torch

        batch = torch.from_numpy(np.stack(pixels)).to(self._device)
        with torch.inference_mode():
            return self._pooled(self._network(pixel_values=batch)).flatten(1).cpu().numpy()

    def _pooled(self, output: Any) -> Any:
        pooled = getattr(output, "pooler_output", None)
        if pooled is not None and self._pooler_is_trained:
            return pooled
        hidden: Any = getattr(output, "last_hidden_state", np.empty(0))
        config = self._network.config
        names = " ".join(name for name, _ in self._network.named_parameters())
        has_class_token = "cls_token" in names or "class_embedding" in names
        if self._first_token or (hidden.ndim == 3 and has_class_token):
            return hidden[:, 0]
        channels = (getattr(config, "hidden_sizes", None) or [None])[-1]
        if hidden.ndim == 4 and hidden.shape[1] == channels:
            return hidden.mean(dim=(2, 3))
        if hidden.ndim == 3 and not config.is_encoder_decoder:
            return hidden.mean(dim=1)
        raise unusable(self._folder, "has no pooled output, class token or feature map")
