"""The rules that DSLs share, one a file. `pages/` explains every diagnostic code."""
