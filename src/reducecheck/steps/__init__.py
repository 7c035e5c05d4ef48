"""Steps: the ops of which every generated program is made, in one module for each family.

A step says what its attributes are, which shapes follow from them, which inputs are hard for it and
which simpler forms it has. Its templates in mlir_cases/ spell it in each front end, and the one in
linalg is its meaning. docs/extending.md adds a family.
"""
