"""One engine over weighted points of any dimension."""
