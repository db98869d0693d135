"""Train a small convolutional net on Fashion-MNIST for so many seconds, and print JSON."""

import json
import math
import sys
import time

import numpy as np
import torch
from benchmarks.timing import peak_megabytes
from data.fashion_mnist import load_fashion_mnist
from torch import nn

BATCH, RATE, WARM_UP = 128, 0.004, 0.1

seconds, full = float(sys.argv[1]), load_fashion_mnist()
torch.manual_seed(0)
classes, labels = np.unique(full.train_labels, return_inverse=True)
train, test = (
    torch.tensor(x[:, None] / np.float32(255)) for x in (full.train_images, full.test_images)
)


def stage(inputs: int, outputs: int) -> list[nn.Module]:
    return [
        nn.Conv2d(inputs, outputs, 3, padding=1),
        nn.MaxPool2d(2),
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
    ]


head = [nn.Flatten(), nn.Dropout(0.25), nn.Linear(64 * 7 * 7, 128), nn.ReLU(), nn.Linear(128, 10)]
net = nn.Sequential(*stage(1, 32), *stage(32, 64), *head).to(memory_format=torch.channels_last)
optimizer = torch.optim.AdamW(net.parameters(), weight_decay=0.05, fused=True)
started, waiting = time.perf_counter(), []
while (share := (time.perf_counter() - started) / seconds) < 1:  # the schedule follows the clock
    waiting = waiting or list(torch.randperm(len(train)).split(BATCH))
    rows = waiting.pop()
    optimizer.param_groups[0]["lr"] = RATE * min(
        share / WARM_UP, math.cos(share * math.pi / 2) ** 2
    )
    optimizer.zero_grad()
    nn.functional.cross_entropy(net(train[rows]), torch.from_numpy(labels[rows])).backward()
    optimizer.step()
fitted = time.perf_counter()
with torch.inference_mode():
    answers = torch.cat([net.eval()(some).argmax(1) for some in test.split(BATCH)]).numpy()
row = {"method": "PyTorch CNN", "fit s": round(fitted - started, 1)}
row["predict s"] = round(time.perf_counter() - fitted, 1)
row["peak MB"] = peak_megabytes()
print(json.dumps(row | {"accuracy": round(100 * np.mean(classes[answers] == full.test_labels), 1)}))
