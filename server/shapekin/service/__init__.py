"""The ZeroMQ server: libraries by name, and training as jobs. Importing it loads no torch."""
