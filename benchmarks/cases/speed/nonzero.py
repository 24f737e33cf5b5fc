# /// script
# [tool.triagebot]
# symptom = { kind = "slowdown" }
# ///
import time

import torch

torch.set_num_threads(1)
torch.manual_seed(0)
mask = torch.rand(300_000) > 0.5
mask.nonzero()
started = time.perf_counter()
for _ in range(20):
    mask.nonzero()
print(f"{time.perf_counter() - started:.4f} s")
