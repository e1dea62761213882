"""The mirror of an OpenStack cloud.

`reader` asks the `api` what has changed. `hosts`, `flavors` and `servers` translate that into the cloud model, and
`reconcile` stores it. `orders` carries runs' changes out through Nova. `attachment` does those in turn, under
a `lease`. `mirror` is all that the manager sees.
"""
