"""The lecture on blending and bagging: blends, two error decompositions, and its learners."""
