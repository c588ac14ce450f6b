"""Our own GEMMs' settings, and how they are chosen. None of it needs a GPU."""
