"""What is particular to each DSL, one folder each."""
