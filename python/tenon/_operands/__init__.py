"""Callers' arrays, tensors, dtypes and labels, as the extension takes them."""
