"""The database, which is the truth, and the image files that its rows name."""
