# tensordict publishes its nightlies to PyPI, under a name of their own.
package: tensordict
repository: pytorch/tensordict
nightlies: {package: tensordict-nightly, since: "2023"} # leaves out a stray 0.8.0

packages:
  torch: torch
  numpy: numpy
  h5py: h5py
  packaging: packaging
requires:
  - install: packaging # imported, but not always declared

reading:
  imports:
    torch: import torch
    TensorDict: from tensordict import TensorDict
