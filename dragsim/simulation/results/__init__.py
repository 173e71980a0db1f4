"""From the methods' outputs to metrics, tables and figures."""
