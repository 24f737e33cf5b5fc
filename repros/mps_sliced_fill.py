# /// script
# dependencies = []
#
# [tool.triagebot]
# title = "Zeroing a slice of an MPS tensor also zeroes what follows it"
# issue = "pytorch/pytorch#114692"
# version = "2.1.1"
# device = "mps"
# symptom = { kind = "wrong-result" }
# ///
import torch

row = torch.ones(3, device="mps")
row[1].zero_()
assert row.tolist() == [1, 0, 1], f"the fill ran past its slice: {row.tolist()}"
