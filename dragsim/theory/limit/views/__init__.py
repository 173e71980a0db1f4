"""The tables, sentences and figures of the limit experiment's results."""
