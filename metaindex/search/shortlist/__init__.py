"""What a tumor board needs beyond a ranking: filters, criteria for and against, and a report."""
