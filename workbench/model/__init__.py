"""What a model is: specification, priors, names, design matrices and equations."""
