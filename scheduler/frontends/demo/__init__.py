"""`scheduler demo --serve`: the real service on a made-up cloud, whose hosts and users are simulated."""
