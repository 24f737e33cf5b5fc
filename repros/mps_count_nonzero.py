# /// script
# dependencies = []
#
# [tool.triagebot]
# title = "count_nonzero of an empty MPS tensor returns leftover memory"
# version = "2.5.1"
# device = "mps"
# symptom = { kind = "wrong-result" }
# ///
import torch

DEVICE = "mps"

pair = torch.tensor([1, 2], device=DEVICE)
# Frees two small buffers that hold non-zero bytes; the result is later given one of them.
halves = torch.stack((pair / 2, pair / 2), -1)
nothing = pair > torch.empty((0, 2, 2), device=DEVICE)

count = int(torch.count_nonzero(nothing))
assert count == 0, f"counted {count} elements in an empty tensor"
