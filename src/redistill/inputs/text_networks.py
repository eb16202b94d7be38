"""Running a text model on token ids: from its ONNX file, as a graph built here, or by PyTorch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from redistill.arrays import Floats, Ints
from redistill.errors import InputError
from redistill.inputs.onnx_sessions import open_built, open_session
from redistill.inputs.pretrained import Weights, read_settings
from redistill.inputs.torch_models import load_torch_model, require_torch

_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 512, 16384
_EMBEDDING_OUTPUTS = ("sentence_embedding", "last_hidden_state", "token_embeddings")
_INPUTS = {"input_ids", "attention_mask", "token_type_ids", "position_ids"}
# These count positions from just after the padding token's id.
_OFFSET_POSITIONS = {"camembert", "mpnet", "roberta", "xlm-roberta"}


@dataclass(frozen=True)
class TextNetwork:
    """A loaded model, and how it is best fed."""

    # From ids, with no padding, to (texts, tokens, width), or to (texts, width) if the model pools
    # for itself. Inner layers follow if they were asked for, pooled as `bert_graph` pools them.
    run: Callable[[Ints], list[Floats]]
    batch_tokens: int = _CPU_BATCH_TOKENS
    threads: int | None = 1  # Batches that may run at once. None is one for each core.


def is_bert(folder: Path) -> bool:
    """Whether this is the architecture whose graph can be built."""
    config = read_settings(folder / "config.json")
    return (
        config.get("model_type") == "bert"
        and config.get("hidden_act", "gelu") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
    )


def quartile_layers(folder: Path) -> list[int]:
    depth = read_settings(folder / "config.json").get("num_hidden_layers", 0)
    return [depth * quarter // 4 for quarter in (1, 2, 3)]


def load_text_network(
    folder: Path,
    weights: list[Path],
    device: str | None,
    inner_layers: bool,
    *,
    any_output: bool,
    digest: str | None = None,
) -> TextNetwork:
    """With `inner_layers` the model must be a BERT, and on the processor it is quantised.

    The quantised graph is small, and is cached under the model's `digest`.
    """
    inner = quartile_layers(folder) if inner_layers else []
    if weights[0].suffix == ".onnx":
        return _onnx_network(folder, weights[0], device, any_output)
    if is_bert(folder) and device in (None, "cpu"):
        return _built_network(folder, weights, inner, digest if inner else None)
    return _torch_network(folder, device, inner)


def _built_network(
    folder: Path, files: list[Path], inner: Sequence[int], digest: str | None
) -> TextNetwork:
    def build() -> bytes:
        from redistill.inputs.onnx_graphs import bert_graph

        config = read_settings(folder / "config.json")
        return bert_graph(config, Weights(files, "bert."), inner, quantised=bool(inner))

    session, tables = open_built(build, digest), Weights(files, "bert.", only="embeddings.")
    words, positions, types = (
        tables[f"embeddings.{table}_embeddings.weight"]
        for table in ("word", "position", "token_type")
    )

    def run(ids: Ints) -> list[Floats]:
        return session.run(None, {"input": words[ids] + (positions[: ids.shape[1]] + types[0])})

    return TextNetwork(run, threads=None)


def _onnx_network(folder: Path, path: Path, device: str | None, any_output: bool) -> TextNetwork:
    session, config = open_session(path, device), read_settings(folder / "config.json")
    types = {i.name: np.int32 if "int32" in i.type else np.int64 for i in session.get_inputs()}
    if unknown := types.keys() - _INPUTS:
        raise InputError(
            f"{path} wants the input {min(unknown)!r}, so it is not a sentence encoder. "
            "Pass another as --encoder."
        )
    outputs = {output.name: output.shape for output in session.get_outputs()}
    if any_output:
        wanted = "sentence_embedding" if "sentence_embedding" in outputs else next(iter(outputs))
    else:
        wanted = _embedding_output(path, outputs, config)
    is_offset = config.get("model_type") in _OFFSET_POSITIONS
    first = config.get("pad_token_id", 1) + 1 if is_offset else 0

    def run(ids: Ints) -> list[Floats]:
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        known["position_ids"] = np.tile(first + np.arange(ids.shape[1]), (len(ids), 1))
        feed = {name: known[name].astype(dtype, copy=False) for name, dtype in types.items()}
        return session.run([wanted], feed)

    if device not in (None, "cpu"):
        return TextNetwork(run, _GPU_BATCH_TOKENS)
    return TextNetwork(run, threads=None)


def _embedding_output(path: Path, outputs: dict[str, list[Any]], config: dict[str, Any]) -> str:
    """Tell an embedding from a task's scores by its name, or else by its width."""
    for name in _EMBEDDING_OUTPUTS:
        if name in outputs:
            return name
    has_head = any("For" in name for name in config.get("architectures") or ())
    width = config.get("hidden_size") or config.get("dim") or config.get("d_model")
    for name, shape in outputs.items():
        is_scores = any(word in name.lower() for word in ("logit", "score", "prob", "label"))
        if not is_scores and (not has_head or shape[-1:] == [width]):
            return name
    raise InputError(
        f"{path} gives {next(iter(outputs))!r}, the scores of a task head, and no embedding. "
        "Export the model for feature extraction, or pass another as --encoder."
    )


def _torch_network(folder: Path, device: str | None, inner: Sequence[int]) -> TextNetwork:
    on_processor = device in (None, "cpu")
    require_torch("This text encoder" if on_processor else f"Encoding text on {device!r}")
    import torch

    network, _ = load_torch_model(folder, device)
    if network.config.is_encoder_decoder:
        network = network.get_encoder()

    def run(ids: Ints) -> list[Floats]:
        with torch.inference_mode():
            given = torch.from_numpy(ids).to(network.device)
            output = network(
                input_ids=given,
                attention_mask=torch.ones_like(given),
                output_hidden_states=bool(inner),
            )
            found = [output.last_hidden_state]
            if inner:
                pooled = [output.hidden_states[index].mean(dim=1) for index in inner]
                pooled += [output.hidden_states[index].amax(dim=1) for index in (*inner, -1)]
                found.append(torch.cat(pooled, dim=1))
        return [one.cpu().numpy() for one in found]

    return TextNetwork(run, _CPU_BATCH_TOKENS if on_processor else _GPU_BATCH_TOKENS)
