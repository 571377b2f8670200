"""Tables: files to points, and centroids to files."""
