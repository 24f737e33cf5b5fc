# /// script
# requires-python = ">=3.10"
# dependencies = ["numpy"]
# ///
"""predict() must accept an object that only behaves like a callback."""

import keras
import numpy as np


class Logger:
    def __getattr__(self, name):
        if name.startswith(("on_", "set_")):
            return lambda *args, **kwargs: None
        raise AttributeError(name)


model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
model.predict(np.ones((4, 2)), callbacks=[Logger()], verbose=0)
