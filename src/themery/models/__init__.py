"""The estimators, one thin file for each kind."""
