//! What the jail's proxy, the key relay and the MCP client read from a connection. It must mean the
//! same however it is cut into packets, and after it has been passed on.

use std::io::{BufRead, BufReader};

use url::Url;

use crate::{
    challenge::challenge_parameter,
    events,
    http::{Framing, Request, Response},
    mask::Mask,
    target::split_target,
    transport::LINE_BYTES,
};

pub fn check(bytes: &[u8]) {
    let packet = 1 + bytes.len() % 5;
    let in_packets = || BufReader::with_capacity(packet, bytes);
    let passed = pass_on(&mut &*bytes);
    assert_eq!(pass_on(&mut in_packets()), passed);
    if let Some(passed) = passed {
        let mut rest = &passed[..];
        assert_eq!(pass_on(&mut rest).as_ref(), Some(&passed));
        assert!(rest.is_empty(), "a second request got through");
    }
    if let Ok(response @ Response { status: 100.., .. }) = Response::read(&mut &*bytes) {
        let head = response.to_bytes();
        assert_eq!(Response::read(&mut &head[..]).unwrap().to_bytes(), head);
    }
    // Past the limit, an LF that comes late may be counted or not.
    let events = [data_of_events(in_packets()), data_of_events(bytes)];
    assert!(events[0] == events[1] || bytes.len() > LINE_BYTES, "{events:?}");

    let Some([first, second]) = super::texts(bytes) else { return };
    if first.len() < LINE_BYTES / 2 {
        let [lf, crlf, cr] =
            super::with_each_line_end(first).map(|it| data_of_events(it.as_bytes()));
        assert!(lf == crlf && lf == cr, "{lf:?} {crlf:?} {cr:?}");
    }
    if let Some((url, path)) = split_target(first) {
        assert!(path.starts_with('/'));
        assert!(Url::parse(first).ok().is_none_or(|whole| whole.origin() == url.origin()));
    }
    challenge_parameter(first, "scope");
    let quoted = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"");
    let challenge = format!("Bearer realm=\"{}\", scope=\"{}\"", quoted(first), quoted(second));
    assert_eq!(challenge_parameter(&challenge, "scope").as_deref(), Some(second));

    if !first.is_empty() && !first.contains('*') {
        let mut mask = Mask::new(first.as_bytes());
        let mut masked =
            Vec::from_iter(second.as_bytes().chunks(packet).flat_map(|it| mask.pass(it)));
        masked.extend(mask.rest());
        assert_eq!(masked, second.replace(first, &"*".repeat(first.len())).as_bytes());
    }
}

fn pass_on(client: &mut impl BufRead) -> Option<Vec<u8>> {
    let request = Request::read(client).ok()?;
    let framing = request.headers.framing().ok()?.unwrap_or(Framing::Length(0));
    let (mut passed, mut body) = (request.to_bytes(), Vec::new());
    framing.read(client, &mut |piece| Framing::UntilClose.write(&mut body, piece)).ok()?;
    framing.write(&mut passed, &body).and_then(|()| framing.finish(&mut passed)).unwrap();
    Some(passed)
}

fn data_of_events(mut stream: impl BufRead) -> Vec<Vec<u8>> {
    let all = std::iter::from_fn(|| events::next(&mut stream).ok()?);
    all.map(|event| event.data).filter(|data| !data.is_empty()).collect()
}
