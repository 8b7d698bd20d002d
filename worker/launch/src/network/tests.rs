//! The proxy and the relay, between sockets on loopback.
