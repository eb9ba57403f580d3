"""torch.compile, with Triton kernels on the CPU."""

import copy

import torch
import triton
from torch import nn

import flagtree


class Transformer(nn.Module):
    def __init__(self, words=97, width=48):
        super().__init__()
        self.embedding = nn.Embedding(words, width)
        layer = nn.TransformerEncoderLayer(
            width, 4, 100, 0.0, "gelu", batch_first=True, norm_first=True
        )
        self.layers = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
        self.head = nn.Linear(width, words)

    def forward(self, tokens):
        mask = nn.Transformer.generate_square_subsequent_mask(tokens.shape[1] - 1)
        logits = self.head(self.layers(self.embedding(tokens[:, :-1]), mask, is_causal=True))
        return nn.functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())


def train(model, step, batches):
    optimizer, losses = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9), []
    for tokens in batches:
        optimizer.zero_grad()
        loss = step(tokens)
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    return torch.stack(losses), list(model.parameters())


def test_a_transformer_trains_as_in_eager_mode(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    launches = []
    monkeypatch.setattr(triton.knobs.runtime.launch_enter_hook, "calls", [launches.append])
    torch.manual_seed(0)
    eager = Transformer()
    model, batches = copy.deepcopy(eager), torch.randint(97, (8, 6, 22))
    compiled = torch.compile(model, options={"cpu_backend": "triton", "compile_threads": 1})
    with flagtree.use("cpu"):
        found = train(model, compiled, batches)
    torch.testing.assert_close(found, train(eager, eager, batches), rtol=1e-4, atol=1e-4)
    print(f"{len(launches)} launches")
    assert len(launches) > 20 * len(batches)
