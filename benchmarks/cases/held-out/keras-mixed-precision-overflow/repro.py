# /// script
# requires-python = ">=3.10"
# dependencies = ["numpy"]
# ///
"""Under mixed precision, a large squared error must not overflow."""

import keras
import numpy as np

keras.mixed_precision.set_global_policy("mixed_float16")
value = keras.losses.MeanSquaredError()(np.zeros((2, 1)), np.full((2, 1), 1000.0))
assert np.isfinite(value), value
