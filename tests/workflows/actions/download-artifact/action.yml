name: download-artifact
description: A stand-in that copies from the folders in $ARTIFACTS.
inputs:
  name: {description: The artifact}
  pattern: {description: Several artifacts}
  path: {description: Where to put the files}
  merge-multiple: {description: Always taken as true}
  run-id: {description: Unused}
  github-token: {description: Unused}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: ${{ inputs.name || inputs.pattern }}
        TO: ${{ inputs.path }}
      run: |
        mkdir -p "$TO"
        for artifact in "$ARTIFACTS"/$NAME; do cp -r "$artifact/." "$TO"; done
