"""Where documents live. Every store meets the protocol in `protocol`."""
