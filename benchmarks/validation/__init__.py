"""The sections of benchmarks/validate.py."""
