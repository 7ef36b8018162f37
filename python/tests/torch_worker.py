"""One of two processes that train a model together: `torch_worker.py RANK FOLDER`."""

import sys
from pathlib import Path

import torch
from torch import distributed, nn
from torch_kernels import inputs, loss_of, mix, random


class Model(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function
        self.w, self.a = map(nn.Parameter, inputs()[1:])

    def forward(self, x):
        return loss_of(self.function)(x, self.w, self.a)


def batch(rank):
    return random(4, seed=10 + rank)


def train(model, loss):
    optimiser = torch.optim.SGD(model.parameters(), lr=0.05)
    for _ in range(3):
        optimiser.zero_grad()
        loss(model).backward()
        optimiser.step()
    return [parameter.detach() for parameter in model.parameters()]


if __name__ == "__main__":
    rank, folder = int(sys.argv[1]), Path(sys.argv[2])
    store = distributed.FileStore(str(folder / "store"), 2)
    distributed.init_process_group("gloo", store=store, rank=rank, world_size=2)
    # The compiled model runs first, so that tracing is what imports `kerngrad.torch`.
    compiled = Model(mix)
    compiled.compile(fullgraph=True, backend="aot_eager")
    models = [nn.parallel.DistributedDataParallel(model) for model in (compiled, Model(mix))]
    trained = [train(model, lambda model: model(batch(rank))) for model in models]
    torch.save(trained, folder / f"{rank}.pt")
    distributed.destroy_process_group()
