"""data_loader.py EPOCHS WORKERS: each epoch forks new workers, which make CPU tensors."""

import sys
import warnings

import torch
from torch.utils.data import DataLoader

warnings.filterwarnings("ignore", "This DataLoader will create")
epochs, workers = map(int, sys.argv[1:])
samples = [torch.ones(64) for _ in range(4 * workers)]
loader = DataLoader(samples, batch_size=4, num_workers=workers, multiprocessing_context="fork")
for _ in range(epochs):
    for batch in loader:
        batch.cuda()
