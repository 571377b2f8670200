"""Assigners, which give each point its nearest center and add up what each cluster then holds."""
