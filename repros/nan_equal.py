# /// script
# dependencies = []
#
# [tool.triagebot]
# title = "torch.equal finds a tensor with a NaN equal to itself"
# issue = "pytorch/pytorch#111251"
# version = "2.1.0"
# ///
import torch

sample = torch.tensor([1.0, float("nan")])
assert not torch.equal(sample, sample), "NaN compared equal to itself"
