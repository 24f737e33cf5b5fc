name: triagebot sweep
on:
  schedule:
    - cron: "17 13 * * 1" # Mondays, once the day's nightly is out
  workflow_dispatch:
permissions: {}
jobs:
  sweep:
    uses: OWNER/triagebot/.github/workflows/sweep.yml@v0
    permissions: {actions: read, contents: read, issues: write}
    with:
      config: .github/triagebot.yaml # leave it out for PyTorch
      summary-only: false
