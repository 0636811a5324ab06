"""Changes a user's model. Read it in this order: find, prove, choose, replaced, fused, report; `optimize` joins them.

The step between finding and proving, which reads a layer's source, is `_formulas`.
"""
