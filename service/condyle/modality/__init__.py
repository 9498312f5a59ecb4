"""Standing in for a modality and a PACS, for the demo and for interface trials."""
