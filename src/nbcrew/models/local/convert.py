"""A Llama-type model's safetensors as an 8-bit GGUF file, a tensor at a time to spare memory."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from safetensors import safe_open

from nbcrew.errors import ModelError
from nbcrew.files import read_text

_Q8 = gguf.GGMLQuantizationType.Q8_0
_ROWS_AT_ONCE = 2048
_USE_GGUF = "Name a GGUF version of it instead."


def check_convertible(config_file: Path, source: str) -> None:
    config = json.loads(read_text(config_file))
    biased = config.get("attention_bias") or config.get("mlp_bias")
    if config.get("model_type") != "llama" or config.get("rope_scaling") or biased:
        raise ModelError(f"{source} is not a plain Llama-type model. {_USE_GGUF}")


def convert(folder: Path, target: Path, progress: Callable[[float], None]) -> None:
    config = json.loads(read_text(folder / "config.json"))
    config.setdefault("num_key_value_heads", config["num_attention_heads"])
    writer = gguf.GGUFWriter(target, "llama", use_temp_file=True)
    _write_shape(writer, config)
    _write_tokenizer(writer, folder, config["vocab_size"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    tensors = [
        (file, name)
        for file in sorted(folder.glob("*.safetensors"))
        for name in safe_open(file, "numpy").offset_keys()  # type: ignore[no-untyped-call]
        if name.endswith(".weight")
    ]
    # The writer's own temporary file would be in /tmp, which is often memory.
    with target.with_suffix(".tensors").open("w+b") as writer.temp_file:
        for done, (file, name) in enumerate(tensors):
            progress(done / len(tensors))
            with safe_open(file, "numpy") as opened:  # reopened, so that pages read are let go
                tensor = opened.get_tensor(name)
            if count := heads.get(name.split(".")[-2]):
                tensor = _pair_rotary_rows(tensor, count)
            _add_tensor(writer, names.get_name(name, try_suffixes=(".weight",)), tensor)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
    target.with_suffix(".tensors").unlink()


def _pair_rotary_rows(weights: Any, heads: int) -> Any:
    """transformers keeps a head's rotary pairs in two halves; llama.cpp wants them adjacent."""
    halves = weights.reshape(heads, 2, -1, weights.shape[1])
    return halves.transpose(0, 2, 1, 3).reshape(weights.shape)


def _add_tensor(writer: Any, name: str, tensor: Any) -> None:
    if tensor.ndim == 1 or tensor.shape[1] % gguf.GGML_QUANT_SIZES[_Q8][0]:
        writer.add_tensor(name, tensor.astype(np.float32))
        return
    parts = [
        gguf.quants.quantize(tensor[row : row + _ROWS_AT_ONCE].astype(np.float32), _Q8)
        for row in range(0, len(tensor), _ROWS_AT_ONCE)
    ]
    writer.add_tensor(name, np.concatenate(parts), raw_dtype=_Q8)


def _write_shape(writer: Any, config: dict[str, Any]) -> None:
    head_size = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
    rope = config.get("rope_parameters") or config
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(rope.get("rope_theta", 10000.0))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _write_tokenizer(writer: Any, folder: Path, size: int) -> None:
    tokenizer = json.loads(read_text(folder / "tokenizer.json"))
    splitter = tokenizer.get("pre_tokenizer") or {}
    steps = tuple(step.get("type") for step in splitter.get("pretokenizers", [splitter]))
    # llama.cpp knows each way of splitting text by the name of a model that uses it.
    splitters = {
        ("Digits", "ByteLevel"): "smollm",
        ("Split", "ByteLevel"): "llama-bpe",
        ("ByteLevel",): "gpt-2",
    }
    if steps not in splitters:
        raise ModelError(f"This model's kind of tokenizer can't be converted. {_USE_GGUF}")
    kinds = gguf.TokenType
    tokens = {at: (text, kinds.NORMAL) for text, at in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = kinds.CONTROL if added["special"] else kinds.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    listed = [tokens.get(at, (f"[PAD{at}]", kinds.UNUSED)) for at in range(size)]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitters[steps])
    writer.add_token_list([text for text, _ in listed])
    writer.add_token_types([kind for _, kind in listed])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)
