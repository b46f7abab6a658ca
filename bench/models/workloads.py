"""Pretrained models from Hugging Face, each with inputs of one size."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import transformers

Inputs = dict[str, torch.Tensor]
TOKENS_GENERATED = 32


@dataclass(frozen=True)
class Workload:
    title: str
    repository: str
    input_name: str
    shape: tuple[int, ...]
    generates: bool = False

    def model(self, dtype: torch.dtype) -> Any:
        kind: Any = transformers.AutoModelForCausalLM if self.generates else transformers.AutoModel
        model = kind.from_pretrained(self.repository, dtype=dtype).eval()
        encoder = model.get_encoder() if model.config.is_encoder_decoder else model
        return encoder.to(memory_format=torch.channels_last) if "resnet" in self.repository else encoder

    def inputs(self, dtype: torch.dtype) -> Inputs:
        torch.manual_seed(0)
        if self.input_name == "input_ids":
            tokens = torch.randint(500, 15000, self.shape)
            return {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
        return {self.input_name: torch.randn(self.shape).to(dtype)}

    def call(self, model: Any, inputs: Inputs) -> Callable[[], torch.Tensor]:
        if not self.generates:
            return lambda: model(**inputs)[0]
        lengths = {"min_new_tokens": TOKENS_GENERATED, "max_new_tokens": TOKENS_GENERATED}
        # Rounding may change which token wins, so only the first one's logits are compared.
        return lambda: model.generate(**inputs, **lengths, output_logits=True, return_dict_in_generate=True).logits[0]


WORKLOADS = [
    Workload("MiniLM, 32 tokens", "sentence-transformers/all-MiniLM-L6-v2", "input_ids", (1, 32)),
    Workload("BERT base, 128 tokens", "google-bert/bert-base-uncased", "input_ids", (1, 128)),
    Workload("ViT base", "google/vit-base-patch16-224", "pixel_values", (1, 3, 224, 224)),
    Workload("Whisper tiny, encoder", "openai/whisper-tiny", "input_features", (1, 80, 3000)),
    Workload("ResNet-50", "microsoft/resnet-50", "pixel_values", (1, 3, 224, 224)),
    Workload("SmolLM2 135M, generate", "HuggingFaceTB/SmolLM2-135M-Instruct", "input_ids", (1, 64), generates=True),
]
