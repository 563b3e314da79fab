"""The circuit and what it is made of: variables, weights, vtrees and scopes."""
