"""A workspace's tables, storage, lock and stored models, as read with no Spark."""
