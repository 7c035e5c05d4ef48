name: nightly

on:
  schedule:
    - cron: "17 13 * * *"
  workflow_dispatch:
    inputs:
      iree:
        description: IREE release to test. Empty means the newest nightly.
        type: string
        default: ""

permissions:
  contents: read

concurrency:
  group: nightly

env:
  SHARDS: 4 # the length of the matrix below

defaults:
  run:
    shell: bash

jobs:
  version:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    outputs:
      iree: ${{ steps.resolve.outputs.iree }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: make setup
      - id: resolve
        env:
          IREE: ${{ inputs.iree }}
        run: |
          version=$(.venv/bin/reducecheck nightly version -- "$IREE")
          echo "iree=$version" >> "$GITHUB_OUTPUT"

  shard:
    needs: version
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: |
          sudo apt-get update
          sudo apt-get install -y qemu-user libc6-arm64-cross libstdc++6-arm64-cross
      - run: make nightly-shard
        env:
          IREE: ${{ needs.version.outputs.iree }}
          SHARD: ${{ matrix.shard }}
      # An artifact keeps no file modes, so repro.sh travels inside a tar file.
      - if: ${{ !cancelled() }}
        run: tar -czf "shard-$SHARD.tar.gz" -C reducecheck-nightly "shard-$SHARD-of-$SHARDS"
        env:
          SHARD: ${{ matrix.shard }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}-of-${{ env.SHARDS }}
          path: shard-${{ matrix.shard }}.tar.gz
          retention-days: 3

  slow-tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: |
          sudo apt-get update
          sudo apt-get install -y qemu-user libc6-arm64-cross libstdc++6-arm64-cross \
            mlir-19-tools libmlir-19-dev llvm-19-dev llvm-19 lld libc6-riscv64-cross \
            mesa-vulkan-drivers libvulkan1
      - run: make test-slow

  # The runner has conda, from which reducecheck installs MLIR.
  others:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        job: [upstream, vulkan]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: |
          sudo apt-get update
          sudo apt-get install -y qemu-user libc6-arm64-cross libc6-riscv64-cross lld \
            mesa-vulkan-drivers libvulkan1
      - run: make "nightly-$JOB"
        env:
          JOB: ${{ matrix.job }}
      - if: ${{ !cancelled() }}
        run: |
          cat reducecheck-nightly/*/summary.md >> "$GITHUB_STEP_SUMMARY"
          tar -czf report.tar.gz reducecheck-nightly
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: report-${{ matrix.job }}
          path: report.tar.gz

  conclude:
    needs: [version, shard]
    # Also after a shard has failed, so that the log says which one is missing.
    if: ${{ !cancelled() && needs.version.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: |
          sudo apt-get update
          sudo apt-get install -y qemu-user libc6-arm64-cross libstdc++6-arm64-cross
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: reducecheck-nightly
          merge-multiple: true
      - run: |
          shopt -s nullglob
          for shard in reducecheck-nightly/shard-*.tar.gz; do
            tar -xzf "$shard" -C reducecheck-nightly
          done
      - uses: actions/cache/restore@v6
        with:
          path: reducecheck-last-night
          key: night-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: night-
      - run: make nightly-conclude LAST=reducecheck-last-night
      - id: page
        if: ${{ !cancelled() && hashFiles('reducecheck-nightly/report/summary.md') != '' }}
        run: |
          cat reducecheck-nightly/report/summary.md >> "$GITHUB_STEP_SUMMARY"
          tar -czf report.tar.gz -C reducecheck-nightly report
          mkdir -p reducecheck-last-night
          cp reducecheck-nightly/report/{report,last-good}.json reducecheck-last-night/
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && steps.page.outcome != 'skipped' }}
        with:
          name: report
          path: report.tar.gz
      # A run by hand may test any old release, so only scheduled runs become the baseline.
      - uses: actions/cache/save@v6
        if: ${{ !cancelled() && steps.page.outcome == 'success' && github.event_name == 'schedule' }}
        with:
          path: reducecheck-last-night
          key: night-${{ github.run_id }}-${{ github.run_attempt }}
