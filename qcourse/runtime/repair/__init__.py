"""Find the smallest edit that makes a wrong answer pass. `explain` is the caller.

`rules` lists the edits, `edits` applies them to a text, `runner` runs each edited text, and
`search` decides which to try next.
"""
