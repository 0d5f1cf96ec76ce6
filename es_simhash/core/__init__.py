"""Plain values and functions of them. Nothing here talks to a server, a database or a user."""
