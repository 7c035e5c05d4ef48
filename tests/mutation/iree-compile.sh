#!/bin/sh
# An iree-compile that plants faults. toolchain.py writes the files that it reads from its folder.
# What it compiles is kept, so a further mutant of the same program only has its switch set.
here=$(dirname "$0")
. "$here/settings" # real, python, tests, cache and letter

case " $* " in *" -o "*) ;; *) exec "$real" "$@" ;; esac
# Blame resumes compiles from LLVM's dialect, which is past the stage at which faults are planted.
case " $* " in *" --compile-from=executable-targets "*) exec "$real" "$@" ;; esac
source=$1 stage=vm previous=
shift
for argument; do # leaves in "$@" the flags that name no file
  shift
  case "$previous $argument" in
    "-o "*) out=$argument ;;
    *" -o" | *" --iree-hal-dump-"*) ;;
    *" --compile-to="*) stage=${argument#*=}; set -- "$@" "$argument" ;;
    *) set -- "$@" "$argument" ;;
  esac
  previous=$argument
done

# SPIR-V has no volatile global, so there each mutant is compiled with its own letter.
case " $* " in *vulkan*) fixed=$letter ;; *) fixed= ;; esac
key=$(echo "$fixed" "$@" | cat - "$source" "$here/faults" "$tests"/mutation/*.py | sha256sum)
kept=$cache/${key%% *}
if [ "$stage" != vm ]; then
  [ -f "$kept" ] && exec cp "$kept" "$out"
  "$real" "$source" "$@" -o "$out" && cp "$out" "$kept.$$" && exec mv "$kept.$$" "$kept"
  exit
fi
if [ ! -f "$kept" ]; then
  PYTHONPATH=$tests "$python" -S -m mutation.compile "$real" "$here/faults" "$fixed" "$source" \
    "$kept.$$" "$@" 2> "$kept.$$.log" || { tee -a "$here/errors" < "$kept.$$.log" >&2; exit 1; }
  mv "$kept.$$.planted" "$kept.planted" && mv "$kept.$$" "$kept"
fi
{ [ "$fixed" ] || LC_ALL=C grep -q "mutant=@" "$kept"; } && cat "$kept.planted" >> "$here/planted"
LC_ALL=C sed "s/mutant=@/mutant=$letter/g" "$kept" > "$out"
