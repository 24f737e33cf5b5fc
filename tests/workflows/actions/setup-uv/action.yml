name: setup-uv
description: A stand-in that offers the uv and the Python of the test run.
inputs:
  enable-cache: {description: Unused}
  ignore-empty-workdir: {description: Unused}
runs:
  using: composite
  steps:
    - shell: bash
      run: dirname "$TEST_PYTHON" >> "$GITHUB_PATH"
