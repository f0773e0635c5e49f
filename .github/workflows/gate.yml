# Judges a pull request against its base, and a tag against the tag before it.
name: Performance gate

on:
  pull_request:
  push:
    tags: ["**"]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the gate builds an earlier commit
          persist-credentials: false

      - name: Gate
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          # The first tag has none before it, so it meets its parent commit.
          ref=${BASE:-$(git describe --tags --abbrev=0 HEAD^ || git rev-parse HEAD^)}
          scripts/gate --summary "$GITHUB_STEP_SUMMARY" "$ref"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: verdicts
          path: build/gate/*.json
          if-no-files-found: ignore
