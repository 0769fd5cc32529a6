"""Voting: a heading is assigned where enough of the other methods assign it."""

from scipy import sparse

from metaindex.arrays import Array, Arrays, Matrix, keep_columns, pattern
from metaindex.methods.base import Rule
from metaindex.text.batch import Batch


class Vote(Rule):
    def __init__(self, needed: int, voters: tuple[str, ...]) -> None:
        self.name = f"vote-{needed}"
        self.inputs = voters
        self.cutoff = (needed - 0.5) / len(voters)

    def score(self, model: Arrays, batch: Batch, headings: Array) -> Matrix:
        """The share of the voters that assign the heading."""
        ballots = (pattern(keep_columns(batch.assigned[name], headings)) for name in self.inputs)
        return sum(ballots, sparse.csr_array(batch.shape, dtype="float32")) / len(self.inputs)

    def explain(self, model: Arrays, batch: Batch, heading: int) -> list[str]:
        voters = [name for name in self.inputs if heading in batch.assigned[name].indices]
        return [f"{len(voters)} of {len(self.inputs)} methods vote for it: {', '.join(voters)}"]
