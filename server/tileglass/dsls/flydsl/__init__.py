"""AMD's FlyDSL."""
