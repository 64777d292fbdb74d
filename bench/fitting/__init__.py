"""The parts of bench/fit.py."""
