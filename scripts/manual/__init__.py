"""Makes the manual pages and the shell completions from the programs' --help and from docs/."""
