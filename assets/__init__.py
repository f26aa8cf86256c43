"""Dagster wiring, and the command line that drives it."""

import sys

# Many container images turn this cache off, and uv does not fill it. Every command would then spend
# seconds compiling the libraries again.
sys.dont_write_bytecode = False
