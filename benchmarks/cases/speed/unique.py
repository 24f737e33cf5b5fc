# /// script
# [tool.triagebot]
# symptom = { kind = "slowdown" }
# ///
import time

import torch

torch.set_num_threads(1)
torch.manual_seed(0)
numbers = torch.randint(100_000, (300_000,))
numbers.unique()
started = time.perf_counter()
for _ in range(5):
    numbers.unique()
print(f"{time.perf_counter() - started:.4f} s")
