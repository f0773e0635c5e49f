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
          fetch-depth: 0 # the gate builds the merge's first parent, or an earlier tag
          persist-credentials: false

      - name: Gate
        run: |
          # A pull request is checked out as a merge, whose first parent is the base as it is now.
          # The first tag has none before it, so it meets its parent commit too.
          ref=HEAD^1
          if [ "$GITHUB_EVENT_NAME" != pull_request ]; then
            ref=$(git describe --tags --abbrev=0 HEAD^1 || echo HEAD^1)
          fi
          scripts/gate --summary "$GITHUB_STEP_SUMMARY" "$ref"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: verdicts
          path: build/gate/*.json
          if-no-files-found: ignore
