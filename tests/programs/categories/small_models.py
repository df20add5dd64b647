"""Models of tokens that need PyTorch alone. Each takes [batch, length] and gives scores."""

import torch
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

WORDS = 200


class FeedForward(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm, self.up = nn.LayerNorm(width), nn.Linear(width, 4 * width)
        self.act, self.down = nn.GELU(), nn.Linear(4 * width, width)

    def forward(self, hidden):
        return hidden + self.down(self.act(self.up(self.norm(hidden))))


class Attention(nn.Module):
    """Eager, so that its memory grows with the square of the length."""

    def __init__(self, width):
        super().__init__()
        self.project, self.feed = nn.Linear(width, 3 * width), FeedForward(width)

    def forward(self, hidden):
        heads = self.project(hidden).unflatten(-1, (3, 4, -1))
        query, key, value = heads.permute(2, 0, 3, 1, 4)
        mixed = (query @ key.mT).softmax(-1) @ value
        return self.feed(hidden + mixed.transpose(1, 2).flatten(2))


class Stack(nn.Module):
    """`reentrant` is None for no checkpointing."""

    def __init__(self, block=FeedForward, width=128, depth=6, reentrant=None):
        super().__init__()
        self.embed = nn.Embedding(WORDS, width)
        self.blocks = nn.ModuleList(block(width) for _ in range(depth))
        self.head, self.reentrant = nn.Linear(width, WORDS), reentrant

    def forward(self, tokens):
        hidden = self.embed(tokens)
        for block in self.blocks:
            if self.reentrant is None:
                hidden = block(hidden)
            else:
                hidden = checkpoint(block, hidden, use_reentrant=self.reentrant)
        return self.head(hidden)


class Cube(torch.autograd.Function):
    @staticmethod
    def forward(ctx, values):
        square = values * values
        ctx.save_for_backward(square)
        return square * values

    @staticmethod
    def backward(ctx, gradient):
        return 3 * ctx.saved_tensors[0] * gradient


class Gate(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.matrix = nn.Parameter(torch.empty(width, width))
        self.register_buffer("mixing", torch.empty(width, width))
        self.unregistered = (nn.Sigmoid(),)

    def forward(self, hidden):
        return self.unregistered[0](hidden @ self.matrix) * Cube.apply(hidden @ self.mixing)


class Looped(nn.Module):
    """Has what rules for transformers may miss: a module that is called again and again, one that
    is not registered, buffers, a custom function, a frozen layer and a tied weight."""

    def __init__(self, width=192):
        super().__init__()
        self.embed, self.cell = nn.Embedding(WORDS, width), Gate(width)
        self.frozen = nn.Linear(width, width).requires_grad_(False)
        self.paths = nn.ModuleDict({"gated": Gate(width), "wide": FeedForward(width)})
        self.head = nn.Linear(width, WORDS, bias=False)
        self.head.weight = self.embed.weight

    def forward(self, tokens):
        hidden = self.embed(tokens)
        for _ in range(3):
            hidden = self.cell(hidden).tanh()
        hidden = self.paths["gated"](self.frozen(hidden))
        return self.head(self.paths["wide"](hidden))


def tokens(batch, length):
    return torch.zeros(batch, length, dtype=torch.long, device="cuda")


def loss_of(model, batch):
    return functional.cross_entropy(model(batch).flatten(0, 1), batch.flatten())
