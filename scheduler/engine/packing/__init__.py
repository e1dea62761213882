"""The `pack` policy: keep room usable for the requests to come. docs/packing.md explains the method."""
