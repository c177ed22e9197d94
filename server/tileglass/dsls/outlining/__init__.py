"""What CuTe DSL and FlyDSL share: both rewrite each region into a function, and trace the result."""
