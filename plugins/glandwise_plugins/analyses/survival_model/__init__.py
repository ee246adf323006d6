"""A survival model that is trained on the features."""
