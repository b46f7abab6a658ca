"""The perplexity of a language model on a text file, for each setting of the option `weights`."""

import argparse
import math
from pathlib import Path
from typing import Any

import torch
import transformers

WINDOW = 512


def perplexity(model: Any, windows: torch.Tensor) -> float:
    def loss(window: torch.Tensor) -> float:
        logits = model(input_ids=window[None].clone(), use_cache=False).logits[0]
        return float(torch.nn.functional.cross_entropy(logits[:-1].float(), window[1:]))

    return math.exp(sum(map(loss, windows)) / len(windows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--windows", type=int, default=16, help=f"how many pieces of {WINDOW} tokens to score")
    options = parser.parse_args()

    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(options.model)
    tokens = torch.tensor(tokenizer(options.text.read_text(encoding="utf-8-sig")).input_ids)
    if len(tokens) < WINDOW:
        parser.error(f"{options.text} has fewer than {WINDOW} tokens")
    windows = tokens.unfold(0, WINDOW, WINDOW)[: options.windows]
    model: Any = transformers.AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.bfloat16)
    with torch.no_grad():
        print(f"eager bf16    {perplexity(model, windows):.2f}")
        for weights in (None, "int8", "int4"):
            settings: dict[str, Any] = {"freeze": True, "weights": weights}
            compiled = torch.compile(model, backend="plugdnn", options=settings)
            print(f"plugdnn {weights or 'bf16':5} {perplexity(compiled, windows):.2f}", flush=True)


if __name__ == "__main__":
    main()
