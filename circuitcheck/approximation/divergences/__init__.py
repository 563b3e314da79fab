"""Distances between two distributions: the measures, and a module for each route."""
