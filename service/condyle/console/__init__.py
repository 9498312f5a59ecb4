"""The web console: pages drawn on the server from the API's own answers."""
