//! Making listeners in a jail's network namespace. [`run`] runs inside the jail, before its program,
//! and hands them out over the control socket.

use std::{
    ffi::OsString,
    io::{self, IoSlice, IoSliceMut},
    mem::MaybeUninit,
    net::{Ipv4Addr, SocketAddr, TcpListener},
    os::{fd::AsFd, unix::net::UnixStream},
};

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};

/// The first argument that makes the binary do this. The addresses follow.
pub const ARGUMENT: &str = "__listen";

const SPACE: usize = rustix::cmsg_space!(ScmRights(1));
#[cfg(target_os = "linux")]
const CLOSE_ON_EXEC: RecvFlags = RecvFlags::CMSG_CLOEXEC;
#[cfg(not(target_os = "linux"))]
const CLOSE_ON_EXEC: RecvFlags = RecvFlags::empty();

/// Its standard input is the control socket.
pub fn run(addresses: &[OsString]) -> io::Result<()> {
    for address in addresses {
        let address: SocketAddr = address.to_string_lossy().parse().map_err(io::Error::other)?;
        let listener = match TcpListener::bind(address) {
            // With IPv6 off, that entry leads nowhere. The launcher still expects a listener.
            Err(_) if address.is_ipv6() => TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?,
            listener => listener?,
        };
        let (descriptors, mut space) = ([listener.as_fd()], [MaybeUninit::uninit(); SPACE]);
        let mut attached = SendAncillaryBuffer::new(&mut space);
        attached.push(SendAncillaryMessage::ScmRights(&descriptors));
        sendmsg(io::stdin(), &[IoSlice::new(b"\n")], &mut attached, SendFlags::empty())?;
    }
    Ok(())
}

pub(in crate::jail) fn receive(control: &UnixStream) -> io::Result<TcpListener> {
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    recvmsg(control, &mut [IoSliceMut::new(&mut [0])], &mut attached, CLOSE_ON_EXEC)?;
    let descriptor = attached.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    descriptor.map(TcpListener::from).ok_or(io::ErrorKind::UnexpectedEof.into())
}
