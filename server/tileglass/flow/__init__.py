"""Staging, regions, and which writes reach which reads."""
