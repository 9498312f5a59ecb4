"""Query and retrieve: studies from the PACS, into Condyle or into a folder."""
