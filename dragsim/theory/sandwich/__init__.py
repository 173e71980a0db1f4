"""V₁, V₂ and ρ of the paper's eqs 5 and 7, for any estimating equation."""
