"""What every other part builds on: shapes, errors, filters, statistics and the executor."""
