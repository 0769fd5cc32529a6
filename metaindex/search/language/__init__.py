"""Reads clinical language: findings, eligibility criteria, names and shorthand."""
