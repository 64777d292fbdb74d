"""The plans that version 0.1.0 pickled name their class here."""

from tenon import Plan

__all__ = ["Plan"]
