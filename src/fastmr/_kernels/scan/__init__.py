"""Scanners find the keys in text, and filters fold and judge them."""
