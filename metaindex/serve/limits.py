"""How much the service takes at once. docs/serve.md states each of these."""

from metaindex.errors import InputError

BODY_BYTES, UPLOAD_BYTES = 4 << 20, 64 << 20
# For a whole body to arrive.
BODY_SECONDS = 300
# A compressed upload may hold far more text than its size.
UPLOAD_CHARACTERS = 100_000_000
FILE_RECORDS, REVIEW_RECORDS, BATCH_RECORDS = 50_000, 5_000, 1_000
# Reasons take several times as long as headings.
EXPLAINED_RECORDS = 1_000

# Requests in progress, past which the next gets 429. Each kind has its own allowance, so that
# a flood of one cannot keep a reviewer from saving.
SUGGESTIONS, UPLOADS, OTHERS = "suggestions", "uploads", "others"
IN_PROGRESS = {SUGGESTIONS: 64, UPLOADS: 4, OTHERS: 64}
# Threads for the work that takes long: files, large batches and reasons.
LONG_JOBS = 2


class TooLargeError(InputError):
    """Input past one of these limits."""
