"""The version of this release. Any module may import it from here, without importing the public API."""

VERSION = "0.6.0"
