"""Makes models small: packs them with no loss, and prunes them to a size that is asked for."""
