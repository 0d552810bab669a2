"""Sampling by number of reverse steps, beside its limit: the bare network calls."""

from functools import partial

import torch
from _timing import median_seconds

from privtab.data import load_task
from privtab.synthesizers import PrivateDiffusion, TabDDPM

ROWS = 16_384
torch.set_num_threads(1)
task = load_task("cardio")
tabddpm = TabDDPM(target=task.target, steps=10).fit(task.train, seed=0)
masking = PrivateDiffusion(epsilon=2, schema=task.schema, steps=10).fit(task.train, seed=0)
network = tabddpm._network(0)
numbers, codes, labels = (part[:4096] for part in tabddpm._encode(task.train))
hot = network.one_hot(codes)


@torch.no_grad()
def bare_network():
    for _ in range(100 * ROWS // len(labels)):
        network(numbers, hot, labels, labels)


contenders = {"TabDDPM's network alone, 100 calls": bare_network}
for model, counts in ((tabddpm, (100, 25, 10)), (masking, (12, 6))):
    for count in counts:
        name = f"{type(model).__name__}, {count} steps"
        contenders[name] = partial(model.sample, ROWS, reverse_steps=count)
seconds = median_seconds(contenders, rounds=2)
print(f"Sampling {ROWS:,} Cardio rows, one thread")
for name, each in seconds.items():
    print(f"  {name:36}{each:6.2f} s{each / seconds['TabDDPM, 100 steps']:6.2f}x")
