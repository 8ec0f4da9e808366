"""The API process: its routes put together, and the server that runs them."""
