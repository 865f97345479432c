"""The pages around the lessons, and the server that offers them."""
