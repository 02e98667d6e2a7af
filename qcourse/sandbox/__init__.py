"""Runs students' code in confined children of a warm process that holds no secret."""
