"""What the server and its clients share: shapes, results, messages, the codec and the client.

The add-on carries a copy of this package, so it imports only itself, numpy, pyzmq and msgpack.
"""
