"""`python -m vhtools` is `vh`."""

from vhtools.cli.main import main

main()
