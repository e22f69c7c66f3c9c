"""Reading a table, typing its columns, checking it and splitting it."""
