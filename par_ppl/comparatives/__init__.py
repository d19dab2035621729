"""Comparative sentences."""
