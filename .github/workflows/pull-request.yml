name: pull request

on: pull_request

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      # The runner's image has Chrome and its driver already.
      - run: |
          sudo apt-get update
          sudo apt-get install -y qemu-user libc6-arm64-cross libstdc++6-arm64-cross mlir-19-tools
      - run: |
          go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
          echo "$(go env GOPATH)/bin" >> "$GITHUB_PATH"
      - run: make lint test test-thorough
