"""Run the command line as ``python -m dragsim``."""

from dragsim.cli import main

if __name__ == "__main__":
    main()
