"""The export formats of databases and reference managers, whose fields have tags."""
