"""The one version number of the server, the client and the add-on."""

VERSION = "0.1.0"
