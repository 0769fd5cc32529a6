"""Why a heading was or was not assigned, and where it was found."""
