# Keras 3. Its nightlies are on PyPI as keras-nightly.
package: keras
repository: keras-team/keras
releases: {since: "3.0"}
nightlies: {package: keras-nightly, since: "3.0"}

packages:
  numpy: numpy
  scipy: scipy
  jax: jax
  torch: torch
  h5py: h5py
  sklearn: scikit-learn
requires: # the NumPy backend imports these
  - install: jax
  - install: jaxlib
  - install: scipy
  - install: packaging
env:
  KERAS_BACKEND: numpy # the default, TensorFlow, is a far larger install

reading:
  imports:
    np: import numpy as np
    layers: from keras import layers
    ops: from keras import ops
  variables: ^KERAS_BACKEND$

history:
  version_files: [keras/src/version.py]
  paths:
    keras/api/: keras/ # since April 2025; a build that still has keras/api/ is left as it is
