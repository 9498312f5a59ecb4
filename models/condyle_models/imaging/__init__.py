"""Files to pixels and header facts, the same way for training and for serving."""
