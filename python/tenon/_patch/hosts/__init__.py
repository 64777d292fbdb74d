"""The adapters for each library. Each has the name of its function, and a `diversion.Adapter`'s form."""
