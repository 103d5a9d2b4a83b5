"""Tables, sheets of pictures and HTML pages, for both benchmarks and for notebooks."""
