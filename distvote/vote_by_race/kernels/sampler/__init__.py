"""The native sampler of the vote model. `chain` has the outline."""
