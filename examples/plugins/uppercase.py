"""A transformer that capitalises each field that holds text. usage: uppercase.py [ADDRESS]"""

import sys

from freshet_plugin import Document, serve


def uppercase(doc: Document) -> Document:
    return {name: value.upper() if isinstance(value, str) else value for name, value in doc.items()}


if __name__ == "__main__":
    serve(uppercase, *sys.argv[1:2])
