"""The papers' claims as tests. README.md is the ledger of verdicts, which `ledger.py` writes."""
