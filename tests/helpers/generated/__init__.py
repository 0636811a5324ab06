"""Writes small programs from a seed, and compares what they do with and without torch_act.

A program is the source of a module with a function `run(apply, restore, watch)`. It builds a model or a
function, passes it through `apply`, and hands each call of it to `watch`. For stock PyTorch, `apply` and
`restore` do nothing.
"""
