"""What the sections share: timing, test data, scores and printing."""
