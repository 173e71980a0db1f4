"""Results, their views, and the tables and figures made from those. Not public."""
