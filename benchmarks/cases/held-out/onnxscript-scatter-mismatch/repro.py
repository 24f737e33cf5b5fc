# /// script
# requires-python = ">=3.10"
# dependencies = ["onnx"]
# ///
"""optimize() must leave a ScatterND alone when it updates only some rows."""

import onnx.parser
import onnxscript.optimizer

model = onnx.parser.parse_model("""
<ir_version: 8, opset_import: ["" : 18]>
put (float[4, 2] data, float[1, 2] row) => (float[4, 2] y)
<int64[1, 1] at = {2}>
{
    y = ScatterND(data, at, row)
}
""")
model = onnxscript.optimizer.optimize(model) or model
assert [node.op_type for node in model.graph.node] == ["ScatterND"]
