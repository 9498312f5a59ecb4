"""A site's labelled cases, from feedback or from the PACS, as a de-identified training set."""
