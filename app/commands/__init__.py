"""One module per subcommand. Slow imports are inside functions, to keep `--help` fast."""
