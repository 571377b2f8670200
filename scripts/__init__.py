"""Scripts that remake the samples, and the pictures and the output that the docs show."""
