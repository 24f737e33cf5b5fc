# The PyTorch profile, and triagebot's default. docs/configuration.md describes every key.
package: torch
repository: pytorch/pytorch

releases:
  index: https://download.pytorch.org/whl/{variant}/
  since: "2.0"
  fallback: true # the user's own index has every release too, as CUDA wheels on Linux
nightlies:
  index: https://download.pytorch.org/whl/nightly/{variant}/
  unlisted_days: 60 # only 60 are listed, but older wheels stay for a while

# What fills {variant} for each device, best first.
variants:
  cpu: [cpu]
  mps: [cpu]
  cuda: [cu130, cu126, cu128, cu124, cu121, cu118]
  xpu: [xpu]

# What a repro may import, and the distribution that provides it. Nothing else is installed for one.
packages:
  numpy: numpy
  scipy: scipy
  sympy: sympy
  einops: einops
  optree: optree
  onnx: onnx
  onnxscript: onnxscript
  onnxruntime: onnxruntime
  pandas: pandas
  PIL: pillow
  yaml: pyyaml
  tqdm: tqdm
  psutil: psutil
  pytest: pytest
  expecttest: expecttest
  hypothesis: hypothesis
  packaging: packaging
  typing_extensions: typing-extensions
  transformers: transformers
  torchvision: torchvision
  torchaudio: torchaudio
  triton: triton
companions: [torchvision, torchaudio]

# Needed by torch, which does not always say so.
requires:
  - install: setuptools
  - install: numpy
  - {install: numpy<2, before: "2.3"}

env:
  TORCHDYNAMO_VERBOSE: "1" # keeps the frames that tell one compiler error from another

reading:
  names: [PyTorch, PT]
  imports:
    np: import numpy as np
    nn: from torch import nn
    F: import torch.nn.functional as F
    fx: from torch import fx
    optim: from torch import optim
    dist: import torch.distributed as dist
    Tensor: from torch import Tensor
    DataLoader: from torch.utils.data import DataLoader
    FakeTensorMode: from torch._subclasses.fake_tensor import FakeTensorMode
    make_fx: from torch.fx.experimental.proxy_tensor import make_fx
    export: from torch.export import export
    Dim: from torch.export import Dim
  seeds:
    '\btorch\.(rand|normal|bernoulli|multinomial|poisson|distributions)|\bnn\.|\.(uniform|normal|random)_\(': torch.manual_seed(0)
    '\bnp\.random\.': np.random.seed(0)
    '\bnumpy\.random\.': numpy.random.seed(0)
  variables: ^(TORCH|PYTORCH|TRITON|ATEN|ONEDNN|DNNL|MKL|OMP|CUDA|CUBLAS|NCCL|AOT)\w*$

judging:
  lacking:
    - (not( yet)? supported|does not support).{0,40}(torch\.compile|Python \d)
    - (torch\.compile|Dynamo) is not supported
    - Python \d\.\d+\+? not( yet)? supported
    - Invalid backend
    - No working C\+\+ compiler
    - Torch not compiled with|not linked with support for|Found no NVIDIA driver|No CUDA GPUs
    - Numpy is not available
    - _OpNamespace' .*has no attribute
    - config\.[\w.]+ does not exist
    - received an invalid combination of arguments
  internal:
    - INTERNAL ASSERT FAILED
  helpers:
    - ^torch/_(dynamo|inductor)/exc\.py
    - ^torch/__init__\.py:_check
    - ^torch/_ops\.py
  noise:
    - ', grad_fn=<[^>]*>'
    - ', requires_grad=True'
    - ", device='[^']*'"

history:
  branch: main
  nightly_branch: nightly
  version_files: [torch/version.py]
  build: git submodule update --init --recursive && pip install --no-build-isolation -e .

labels:
  rules:
    - {label: "module: regression", regression: true}

github:
  runners: # add `cuda` and `mps` when you have such runners; hosted Macs cannot be trusted with MPS
    cpu: ubuntu-latest
