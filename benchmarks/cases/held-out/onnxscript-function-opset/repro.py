# /// script
# requires-python = ">=3.10"
# dependencies = ["onnx"]
# ///
"""A model with a local function must still be valid after conversion to a newer opset."""

import onnx.parser
from onnxscript import ir, version_converter

proto = onnx.parser.parse_model("""
<ir_version: 9, opset_import: ["" : 18, "local" : 1]>
main (float[2] x) => (float[2] y) { y = local.twice(x) }

<domain: "local", opset_import: ["" : 18]>
twice (a) => (b) { b = Add(a, a) }
""")
model = ir.serde.deserialize_model(proto)
version_converter.convert_version(model, 20)
opsets = {part.opset_imports[""] for part in [model, *model.functions.values()]}
assert opsets == {20}, opsets
