"""The sessions of `noxfile.py`, one module for each job."""
