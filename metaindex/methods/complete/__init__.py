"""The second stage: subheadings, major topics, publication types and supplementary concepts."""
