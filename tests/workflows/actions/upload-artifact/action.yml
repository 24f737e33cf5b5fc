name: upload-artifact
description: A stand-in that keeps each artifact as a folder in $ARTIFACTS.
inputs:
  name: {description: The artifact}
  path: {description: A file or a folder}
  overwrite: {description: Unused}
  retention-days: {description: Unused}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: ${{ inputs.name }}
        FROM: ${{ inputs.path }}
      run: |
        mkdir -p "$ARTIFACTS/$NAME"
        if [ -d "$FROM" ]; then FROM="$FROM/."; fi
        cp -r "$FROM" "$ARTIFACTS/$NAME"
