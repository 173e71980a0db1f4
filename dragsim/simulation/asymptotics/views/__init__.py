"""The tables, sentences and figures of `asymptotics`."""
