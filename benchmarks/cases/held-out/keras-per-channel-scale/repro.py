# /// script
# requires-python = ">=3.10"
# dependencies = []
# ///
"""Scaling each channel of an image must keep its three channels."""

import keras

image = keras.Input((8, 8, 3))
scaled = keras.layers.Rescaling([0.5, 0.25, 0.125])(image)
model = keras.Model(image, keras.layers.Flatten()(scaled))
assert model.output_shape == (None, 192), model.output_shape
