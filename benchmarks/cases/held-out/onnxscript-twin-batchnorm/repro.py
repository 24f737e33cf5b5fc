# /// script
# requires-python = ">=3.10"
# dependencies = ["onnx", "numpy"]
# ///
"""optimize() must keep the results of two normalized branches that share an input."""

import numpy as np
import onnx.parser
import onnxscript.optimizer
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<ir_version: 8, opset_import: ["" : 18]>
twins (float[1, 1, 1] x) => (float[1, 1, 1] y, float[1, 1, 1] z)
<float[1, 1, 1] v = {2}, float[1] s = {1}, float[1] b = {10}, float[1] m = {0}, float[1] d = {1},
 float[1, 1, 1] w = {3}, float[1] t = {2}, float[1] c = {20}, float[1] n = {1}, float[1] e = {4}>
{
    left = Conv(x, v)
    y = BatchNormalization(left, s, b, m, d)
    right = Conv(x, w)
    z = BatchNormalization(right, t, c, n, e)
}
""")
model = onnxscript.optimizer.optimize(model) or model
y, z = ReferenceEvaluator(model).run(None, {"x": np.ones((1, 1, 1), np.float32)})
assert (round(y.item()), round(z.item())) == (12, 22), (y, z)
