//! Replaces a secret in a stream with as many asterisks, so that the stream's length holds.

pub struct Mask<'a> {
    secret: &'a [u8],
    /// The end of what came so far, if it may be the secret's start.
    held: Vec<u8>,
}

impl<'a> Mask<'a> {
    pub fn new(secret: &'a [u8]) -> Self {
        Self { secret, held: Vec::new() }
    }

    pub fn pass(&mut self, piece: &[u8]) -> Vec<u8> {
        let (mut bytes, secret) = ([&self.rest(), piece].concat(), self.secret);
        if secret.is_empty() {
            return bytes;
        }
        for at in 0..bytes.len() {
            if bytes[at..].starts_with(secret) {
                bytes[at..at + secret.len()].fill(b'*');
            } else if secret.starts_with(&bytes[at..]) {
                self.held = bytes.split_off(at);
                break;
            }
        }
        bytes
    }

    pub fn rest(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.held)
    }
}
