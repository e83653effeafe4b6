"""Times every interface beside its peers. Run `python -m benchmarks --help`."""
