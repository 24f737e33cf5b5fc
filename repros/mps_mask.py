# /// script
# dependencies = []
#
# [tool.triagebot]
# title = "Boolean indexing on MPS now and then selects the wrong number of elements"
# version = "2.9.1"
# device = "mps"
# symptom = { kind = "wrong-result" }
# ///
import time

import torch

DEVICE = "mps"
SIZE, CHOSEN = 11_842_339, 6_054_691  # the sizes in the report, where it failed on the 229th try
SECONDS = 10  # leaves room in a trial's time limit; the search reruns as often as the rate needs

torch.manual_seed(0)
values = torch.randn(SIZE).to(DEVICE)
mask = (torch.randperm(SIZE) < CHOSEN).to(DEVICE)

deadline = time.monotonic() + SECONDS
for attempt in range(20_000):
    selected = len(values[mask])
    assert selected == CHOSEN, f"attempt {attempt} selected {selected} elements, not {CHOSEN}"
    if time.monotonic() > deadline:
        break
