"""Export tiny_decoder.onnx: a decoder with seeded random weights and a KV cache. Needs PyTorch and onnx."""

from pathlib import Path

import torch
from torch import Tensor, nn

LAYERS, WIDTH, HEADS, VOCABULARY = 8, 32, 4, 128
HEAD_SIZE = WIDTH // HEADS


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.out = nn.Linear(WIDTH, WIDTH, bias=False)

    def forward(self, x: Tensor, bias: Tensor, cache: list[Tensor], size: torch.Size) -> list[Tensor]:
        batch, length = size
        parts = self.qkv(x).split(WIDTH, dim=-1)
        query, key, value = (part.view(batch, length, HEADS, HEAD_SIZE).transpose(1, 2) for part in parts)
        key, value = torch.cat([cache[0], key], dim=2), torch.cat([cache[1], value], dim=2)
        attention = torch.softmax(query @ key.transpose(2, 3) * HEAD_SIZE**-0.5 + bias, dim=-1)
        return [self.out((attention @ value).transpose(1, 2).reshape(batch, length, WIDTH)), key, value]


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attn_norm, self.attn = nn.LayerNorm(WIDTH), Attention()
        self.mlp_norm = nn.LayerNorm(WIDTH)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 2 * WIDTH), nn.SiLU(), nn.Linear(2 * WIDTH, WIDTH))

    def forward(self, x: Tensor, bias: Tensor, cache: list[Tensor], size: torch.Size) -> list[Tensor]:
        attended, *present = self.attn(self.attn_norm(x), bias, cache, size)
        x = x + attended
        return [x + self.mlp(self.mlp_norm(x)), *present]


class Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed_tokens = nn.Embedding(VOCABULARY, WIDTH)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.norm, self.lm_head = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, VOCABULARY, bias=False)

    def forward(self, input_ids: Tensor, attention_mask: Tensor, *past: Tensor) -> list[Tensor]:
        # As in real models, sizes are read once and shared by all layers.
        size, past_length = input_ids.shape, past[0].shape[2]
        positions = torch.arange(past_length + size[1])
        visible = (positions[None] <= positions[past_length:, None]) & attention_mask[:, None, None].bool()
        bias = torch.where(visible, 0.0, -1e9)
        x, presents = self.embed_tokens(input_ids), []
        for index, layer in enumerate(self.layers):
            x, *present = layer(x, bias, list(past[2 * index : 2 * index + 2]), size)
            presents += present
        return [self.lm_head(self.norm(x)), *presents]


def main() -> None:
    torch.manual_seed(0)
    model = Decoder().eval()
    for parameter in model.parameters():  # the exporter would merge the norms' equal weights
        parameter.data += 0.02 * torch.randn_like(parameter)
    caches = [f"{index}.{part}" for index in range(LAYERS) for part in ("key", "value")]
    past, present = [f"past_key_values.{name}" for name in caches], [f"present.{name}" for name in caches]
    total = "past_sequence_length + sequence_length"
    axes = {name: {0: "batch_size", 1: "sequence_length"} for name in ("input_ids", "logits")}
    axes["attention_mask"] = {0: "batch_size", 1: total}
    axes |= {name: {0: "batch_size", 2: "past_sequence_length"} for name in past}
    axes |= {name: {0: "batch_size", 2: total} for name in present}
    tokens, mask = torch.ones(2, 5, dtype=torch.long), torch.ones(2, 8, dtype=torch.long)
    torch.onnx.export(
        model,
        (tokens, mask, *(torch.randn(2, HEADS, 3, HEAD_SIZE) for _ in past)),
        Path(__file__).with_name("tiny_decoder.onnx"),
        input_names=["input_ids", "attention_mask", *past],
        output_names=["logits", *present],
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    main()
