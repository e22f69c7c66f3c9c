"""Model families, their encodings, and the saved model."""
