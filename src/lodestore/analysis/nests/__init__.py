"""Loop nests: their shape, their dependences, and which way of running them is cheapest."""
