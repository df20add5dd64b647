"""make_model.py FILE: writes a Llama of four layers with random weights, 5 MB, for llama.cpp."""

import sys

import gguf
import numpy as np

WIDTH, HIDDEN, LAYERS, HEADS = 256, 1024, 4, 4
TOKENS = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]

model = gguf.GGUFWriter(sys.argv[1], "llama")
model.add_context_length(1 << 20)
model.add_embedding_length(WIDTH)
model.add_feed_forward_length(HIDDEN)
model.add_block_count(LAYERS)
model.add_head_count(HEADS)
model.add_layer_norm_rms_eps(1e-5)
model.add_tokenizer_model("llama")
model.add_token_list(TOKENS)
model.add_token_scores([0.0] * len(TOKENS))
model.add_token_types([2, 3, 3] + [6] * 256)
random = np.random.default_rng(0)


def add(name, *shape):
    values = random.normal(0, 0.02, shape).astype(np.float32)
    dtype = gguf.GGMLQuantizationType["Q8_0" if len(shape) > 1 else "F32"]
    model.add_tensor(f"{name}.weight", gguf.quantize(values, dtype), raw_dtype=dtype)


add("token_embd", len(TOKENS), WIDTH)
add("output_norm", WIDTH)
add("output", len(TOKENS), WIDTH)
for layer in range(LAYERS):
    for part in "attn_norm", "ffn_norm":
        add(f"blk.{layer}.{part}", WIDTH)
    for part in "attn_q", "attn_k", "attn_v", "attn_output":
        add(f"blk.{layer}.{part}", WIDTH, WIDTH)
    for part in "ffn_gate", "ffn_up":
        add(f"blk.{layer}.{part}", HIDDEN, WIDTH)
    add(f"blk.{layer}.ffn_down", WIDTH, HIDDEN)
model.write_header_to_file()
model.write_kv_data_to_file()
model.write_tensors_to_file()
