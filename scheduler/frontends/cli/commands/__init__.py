"""One module a subject, with its commands and the functions that declare their arguments, which `parser` lists.

A command takes the parsed options, and returns its exit status unless that is 0.
"""
