"""Images in, findings out. This package knows no database and no network."""
