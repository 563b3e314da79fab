"""Real text as token sequences: the corpora of "The Expressivity Boundary". Needs no PyTorch."""

from circuitcheck.learn.text.corpora import read_text_data
from circuitcheck.learn.text.locating import CORPORA, find_corpora

__all__ = ["CORPORA", "find_corpora", "read_text_data"]
