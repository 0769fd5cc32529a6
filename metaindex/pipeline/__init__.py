"""The jobs. This is the only folder that imports Spark or Delta."""
