"""Finds the dispatch, op and elements at which a model goes wrong.

Bounds on a whole model accept anything after a few matmuls, so it is judged in pieces:

1. A copy of the flow stage is edited to return the result of every dispatch. Fusion is unchanged.
2. The oracle bounds each dispatch on the values that the earlier ones really gave, so one wrong
   dispatch does not make the later ones wrong.
3. The model's results must be exactly what its data flow makes of those of its dispatches.
4. The source and the flow stage must agree in f64, which judges the passes between them.
5. The untouched model must return what the observed copy does.
6. Each dispatch is probed, and each of its calls is repeated alone and must give the same bits.

A dispatch that is wrong alone, or on a probe, is shrunk by itself. In every other case the whole
model is cut down to find the ops.
"""
