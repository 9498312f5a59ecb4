"""A stored result as the documents that leave: SR, key image and messages."""
