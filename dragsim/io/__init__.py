"""Reading users' tables, and writing results as tables and figures. Not public."""
