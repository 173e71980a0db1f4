"""From a grid to the methods' outputs: seeds, replications and the store."""
