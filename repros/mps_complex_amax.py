# /// script
# dependencies = []
#
# [tool.triagebot]
# title = "amax of a complex MPS tensor aborts the process instead of raising"
# issue = "pytorch/pytorch#166214"
# version = "2.9.0"
# device = "mps"
# symptom = { kind = "crash" }
# ///
import torch

numbers = torch.ones(8, dtype=torch.complex64, device="mps")
try:
    numbers.amax()
except (RuntimeError, TypeError) as refusal:  # complex numbers have no order, so refusing is right
    print("refused:", refusal)
