"""The accept-or-reject classifiers of the published method, for sites with their own labels."""
