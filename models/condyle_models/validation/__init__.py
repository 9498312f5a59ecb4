"""How a model did on a site's labelled cases, beside the model in use, and the report of it."""
