#!/bin/sh
# An mlir-opt that plants a fault in the first run of each compile, which has no pipeline.
here=$(dirname "$0")
. "$here/settings"
case "$*" in
  *--pass-pipeline*) ;;
  *--split-input-file*) PYTHONPATH=$tests exec "$python" -S -m mutation.upstream "$real" "$here" "$letter" "$@" ;;
esac
exec "$real" "$@"
