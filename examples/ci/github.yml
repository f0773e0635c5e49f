# Fails a pull request that makes your library slower. Save it as .github/workflows/wirebench.yml,
# and change --build and --plugin to your own. guard.md in wirebench's documentation explains it.
name: Performance
on: pull_request
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # a pull request is checked out as a merge, and its first parent is the base
      - name: Install wirebench
        env:
          WIREBENCH_GIT: ${{ vars.WIREBENCH_GIT }} # a repository variable: where to clone it from
        run: |
          git clone --depth 1 "$WIREBENCH_GIT" "$RUNNER_TEMP/wirebench"
          sudo make -C "$RUNNER_TEMP/wirebench" install
      - name: Gate
        run: |
          wirebench gate --base HEAD^1 --build make --plugin build/mine.so \
            --bench rtt --size 64 --summary "$GITHUB_STEP_SUMMARY"
