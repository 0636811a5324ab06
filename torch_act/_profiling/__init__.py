"""Times a model with and without us, in processes of their own."""
