# /// script
# requires-python = ">=3.10"
# dependencies = []
# ///
"""A registered function that an earlier version saved must still load."""

import keras


@keras.saving.register_keras_serializable(package="mine")
def double(x):
    return 2 * x


saved = {"module": "builtins", "class_name": "function", "config": "double", "registered_name": "function"}
assert keras.saving.deserialize_keras_object(saved) is double
