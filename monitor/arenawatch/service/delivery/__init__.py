"""Events to subscribers, over ZeroMQ."""
