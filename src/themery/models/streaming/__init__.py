"""Online LDA with an infinite vocabulary."""
