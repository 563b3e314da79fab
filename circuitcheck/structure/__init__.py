"""The properties that make queries tractable. Each "no" comes with a witness."""
