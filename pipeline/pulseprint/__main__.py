"""`python -m pulseprint` is the `pulseprint` command."""

from pulseprint.cli.main import main

main()
