"""The scheduler on the message bus: topic `scheduler`, as stock oslo.messaging clients and servers expect it."""
