"""The rules that DSLs share, one a file. A rule's docstring is its explanation."""
