"""From scores to a verdict: units, controls, the joint test and its wording."""
