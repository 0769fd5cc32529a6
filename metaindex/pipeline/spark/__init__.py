"""Starting Spark, running tasks, and changing Delta tables."""
