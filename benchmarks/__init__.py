"""Speed, memory and quality measurements. Run `python -m benchmarks --help`."""
