"""AUC, intervals and permutation tests, for audits, dreams and reports alike."""
