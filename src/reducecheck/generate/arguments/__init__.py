"""Adversarial inputs for any function, made from its IR alone."""
