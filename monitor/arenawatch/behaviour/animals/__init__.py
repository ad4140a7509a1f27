"""One animal that is dead, much slower than its group, missing or added.

`steps` measures each id, `members` and `following` turn ids into animals, `evidence` times what is wrong with
each, and `scorer` gives the verdicts, worded by `reasons`. `model` is what the trainer stores.
"""
