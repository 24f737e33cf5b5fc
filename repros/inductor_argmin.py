# /// script
# dependencies = []
#
# [tool.triagebot]
# title = "Inductor's argmin of a mutated, transposed tensor counts in storage order"
# issue = "pytorch/pytorch#163929"
# version = "2.9.0"
# symptom = { kind = "wrong-result" }
# ///
import torch


def smallest(table):
    table.tan_()
    return table.t().argmin()


table = torch.ones(4, 6)
table[1, 0] = -1  # element 6 in storage, and element 1 of the transpose

eager = smallest(table.clone()).item()
compiled = torch.compile(smallest)(table.clone()).item()
assert compiled == eager, f"compiled argmin is {compiled}, eager is {eager}"
