"""Evaluates each pickled expression on its input with pyiceberg at hand, and pickles the value."""

import pickle
import sys

from pyiceberg.catalog.rest import RestCatalog

names = {"RestCatalog": RestCatalog}
while sys.stdin.buffer.peek():
    pickle.dump(eval(pickle.load(sys.stdin.buffer), names), sys.stdout.buffer)
    sys.stdout.buffer.flush()
