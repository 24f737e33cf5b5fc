name: triagebot
on:
  issues: {types: [opened, edited]}
  issue_comment: {types: [created]}
  workflow_dispatch:
    inputs:
      issue: {description: Issue number, required: true}
      good: {description: A version without the bug}
      bad: {description: A version with the bug}
permissions: {}
jobs:
  triage:
    uses: OWNER/triagebot/.github/workflows/triage.yml@v0
    permissions: {actions: read, contents: read, issues: write}
    with:
      config: .github/triagebot.yaml # leave it out for PyTorch
      summary-only: false
