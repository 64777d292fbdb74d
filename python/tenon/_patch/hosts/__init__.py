"""A `diversion.Adapter` for each function of each library, under that function's name."""
