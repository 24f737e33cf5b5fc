# onnxscript's nightlies are the .dev versions of its one distribution on PyPI.
package: onnxscript
repository: microsoft/onnxscript
nightlies: {}

packages:
  onnx: onnx
  onnx_ir: onnx-ir
  onnxruntime: onnxruntime
  numpy: numpy
  torch: torch
requires:
  - install: packaging # imported, but not always declared

reading:
  names: [ONNX Script]
  imports:
    np: import numpy as np
    onnx: import onnx
