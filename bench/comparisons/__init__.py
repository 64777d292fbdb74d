"""What the Python scripts in bench/ share."""
