"""Hard rules: one file each, listed in `engine/registry.py`.

A file's `for_request` gives the rules for a request. Its `EXAMPLES` holds parts of hosts and of request specs that
bring those rules into play. The conformance suite builds its fleets from them, on hosts named h0, h1 and so on.
"""
