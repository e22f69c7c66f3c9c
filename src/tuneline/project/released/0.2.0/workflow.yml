name: tuneline

on: pull_request

permissions:
  contents: read
  pull-requests: write # For the comment. A fork gets only the job summary.

concurrency:
  group: @NAME-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  compare:
    runs-on: ubuntu-latest
    defaults:
      run:
        working-directory: @FOLDER
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install tuneline
        env:
          # Anything that pip takes: git+https://HOST/tuneline.git@COMMIT, or a wheel's path.
          TUNELINE_SOURCE: @SOURCE
        run: pip install "${TUNELINE_SOURCE:?Set it in this workflow file}"
      - name: Compare with the merge base
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          GITHUB_TOKEN: ${{ github.token }}
        run: tuneline compare "$BASE" HEAD --merge-base --check --github
