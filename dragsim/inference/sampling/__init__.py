"""How the rows were drawn, and the test of whether they look it."""
