"""The tables, sentences and figures of finite-sample runs."""
