"""Plants faults in real compiles, and counts those that are found. docs/probes.md has the scores.

The checker is given a folder whose iree-compile stops the real one at executable-sources, rewrites
the bodies of the ops, and goes on. An op is chosen by its body and its reduced extent, so the fault
is in each copy of a dispatch too. `kinds.py` says which faults each reduction gets, and
`subjects.py` lists the programs.

A mutant is rejected if the verdict is a mismatch. A survivor is run again with a glaring value in
the fault's place. If that passes too, the fault is not shown to act, and it counts as an error.

These mutants are never made, because they are equivalent:

- a doubled term of a selection, since max(x, x) is x;
- a negated element that is then squared;
- terms that were widened from f16 passing through f16;
- another of equal elements, where the body does not order them by index;
- every exp of a softmax scaled alike, or its max dropping NaNs, which reach the sum all the same.

The switch changes the code that IREE generates, so a mutant may not be vectorised. A scan, a top-k
and a fused attention get their wrong terms in a copy of the operand, and not in their own loops.
"""
