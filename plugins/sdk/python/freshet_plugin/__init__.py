"""Write a Freshet transformer as one function, and call serve() with it."""

from .server import Document, Retry, Transformer, serve

__all__ = ["Document", "Retry", "Transformer", "serve"]
