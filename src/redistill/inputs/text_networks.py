"""Running a text model on token ids: by ONNX Runtime, or by PyTorch if it has no ONNX file."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.errors import InputError
from redistill.inputs.torch_models import load_torch_model, require_torch

# From ids and mask to (texts, tokens, width), or to (texts, width) if the model pools for itself.
TextNetwork: TypeAlias = Callable[[Ints, Ints], Floats]


def load_text_network(weights: Path, device: str | None) -> TextNetwork:
    if weights.suffix == ".onnx":
        return _onnx_network(weights, device)
    return _torch_network(weights.parent, device)


def _onnx_network(path: Path, device: str | None) -> TextNetwork:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # ONNX Runtime ignores the variable by which users limit every other numerical library.
    threads = os.environ.get("OMP_NUM_THREADS", "")
    options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
    providers = _providers(device, onnxruntime.get_available_providers())
    try:
        session = onnxruntime.InferenceSession(path, options, providers=providers)
    except Exception as error:  # Its errors share no narrower base.
        raise InputError(f"{path} is not a usable ONNX model. Copy the encoder again.") from error
    if providers[0][0] not in session.get_providers():
        raise _no_such_device(device)
    types = {i.name: np.int32 if "int32" in i.type else np.int64 for i in session.get_inputs()}
    outputs = [output.name for output in session.get_outputs()]
    wanted = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]

    def run(ids: Ints, mask: Ints) -> Floats:
        known = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        if unknown := types.keys() - known.keys():
            raise InputError(
                f"{path} wants the input {min(unknown)!r}, so it is not a sentence encoder. "
                "Pass another as --encoder."
            )
        feed = {name: known[name].astype(dtype, copy=False) for name, dtype in types.items()}
        return session.run([wanted], feed)[0]

    return run


def _providers(device: str | None, available: list[str]) -> list[tuple[str, dict[str, Any]]]:
    if device in (None, "cpu"):
        return [("CPUExecutionProvider", {})]
    family, _, index = str(device).partition(":")
    if family != "cuda" or "CUDAExecutionProvider" not in available:
        raise _no_such_device(device)
    return [("CUDAExecutionProvider", {"device_id": index or "0"})]


def _no_such_device(device: str | None) -> InputError:
    return InputError(
        f"The device {device!r} is not available to ONNX Runtime here. Pass --device cpu, or "
        "for cuda install onnxruntime-gpu."
    )


def _torch_network(folder: Path, device: str | None) -> TextNetwork:
    require_torch("A text encoder with no ONNX file")
    import torch

    model = load_torch_model(folder, device)
    network = model.network
    if network.config.is_encoder_decoder:
        network = network.get_encoder()

    def run(ids: Ints, mask: Ints) -> Floats:
        with torch.inference_mode():
            output = network(
                input_ids=torch.from_numpy(ids).to(model.device),
                attention_mask=torch.from_numpy(mask).to(model.device),
            )
        return output.last_hidden_state.cpu().numpy()

    return run
