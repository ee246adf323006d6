"""`python -m glandwise`."""

from glandwise.cli.app import main

main()
