//! Properties of the frame codec, which stands between the gateway and an untrusted worker.

#![cfg(test)]

use std::io;

use plexus_protocol::{
    call::{Call, CallConstraints, CallOutput},
    codec::{self, CodecError, Json},
    failure::{Failure, Reason},
    frame::{FromWorker, ToWorker, WorkerRequest, WorkerResponse, WorkerStart},
    limits::FRAME_BYTES,
    path::RelativePath,
    preview::{Fact, Preview, PreviewOutcome},
    sandbox::{Confinement, ProbeAttempt},
};
use proptest::{
    collection::vec,
    option,
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed},
};
use serde::{Serialize, de::DeserializeOwned};

proptest! {
    #![proptest_config(Config {
        cases: 512,
        rng_seed: RngSeed::Fixed(0x706c_6578_7573),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn requests_survive_any_chunking(messages in vec(to_worker(), 0..6), sizes in chunk_sizes()) {
        assert_round_trip(&messages, &sizes);
    }

    #[test]
    fn replies_survive_any_chunking(messages in vec(from_worker(), 0..6), sizes in chunk_sizes()) {
        assert_round_trip(&messages, &sizes);
    }

    #[test]
    fn a_cut_frame_is_an_error_and_never_a_clean_end(message in from_worker(), cut: Index) {
        let frame = codec::encode(&message).unwrap();
        let kept = 1 + cut.index(frame.len() - 1);
        prop_assert!(matches!(read::<FromWorker>(&frame[..kept]), Err(CodecError::Io(_))));
    }

    #[test]
    fn a_short_or_padded_body_is_malformed(message in from_worker(), cut: Index, extra: u8) {
        let body = &codec::encode(&message).unwrap()[4..];
        for body in [&body[..cut.index(body.len())], &[body, &[extra]].concat()] {
            prop_assert!(matches!(read::<FromWorker>(&framed(body)), Err(CodecError::Malformed(_))));
        }
    }

    #[test]
    fn garbage_is_a_message_or_malformed(body in vec(prop_oneof![0..5_u8, any::<u8>()], 0..64)) {
        assert_decodes_or_is_malformed::<FromWorker>(&framed(&body));
        assert_decodes_or_is_malformed::<ToWorker>(&framed(&body));
        assert_decodes_or_is_malformed::<WorkerStart>(&framed(&body));
    }

    #[test]
    fn a_damaged_frame_is_a_message_or_malformed(message in from_worker(), at: Index, byte: u8) {
        let mut frame = codec::encode(&message).unwrap();
        *at.get_mut(&mut frame[4..]) = byte;
        assert_decodes_or_is_malformed::<FromWorker>(&frame);
    }

    /// The header comes alone, so a reader that went on to the body would report its absence.
    #[test]
    fn an_oversized_header_is_refused_at_once(length in FRAME_BYTES + 1..=u32::MAX as usize) {
        let result = read::<FromWorker>(&u32::try_from(length).unwrap().to_le_bytes());
        prop_assert!(matches!(result, Err(CodecError::TooLarge(claimed)) if claimed == length));
    }

    /// Most of these lengths are more than a machine has, so allocating one aborts the test.
    #[test]
    fn a_huge_length_inside_a_frame_is_malformed(bits in 27..64_u32, low: u16) {
        const EIGHT_BYTES_FOLLOW: u8 = 253;
        let claim = ((1_u64 << bits) + u64::from(low)).to_le_bytes();
        // What precedes the length of a refusal's text, an output's bytes and a list of attempts.
        for before in [&[1][..], &[2, 0, 0], &[2, 0, 2]] {
            let frame = framed(&[before, &[EIGHT_BYTES_FOLLOW], &claim].concat());
            prop_assert!(matches!(read::<FromWorker>(&frame), Err(CodecError::Malformed(_))));
        }
    }
}

#[test]
fn the_limit_is_the_same_for_writing_and_reading() {
    const LENGTH_BYTES: usize = 5;
    let largest = Json(vec![b' '; FRAME_BYTES - LENGTH_BYTES]);
    let frame = codec::encode(&largest).unwrap();
    assert_eq!(frame.len(), 4 + FRAME_BYTES);
    assert_eq!(read(&frame).unwrap(), Some(largest));

    let error = codec::encode(&Json(vec![b' '; FRAME_BYTES - LENGTH_BYTES + 1])).unwrap_err();
    assert!(error.to_string().contains("32 MiB"), "{error}");
}

#[test]
fn a_frame_cannot_carry_a_path_that_leaves_the_root() {
    let frame = codec::encode(&"notes/../../key").unwrap();
    assert!(matches!(read::<RelativePath>(&frame), Err(CodecError::Malformed(_))));
}

fn assert_round_trip<T>(messages: &[T], sizes: &[usize])
where
    T: Serialize + DeserializeOwned + PartialEq + std::fmt::Debug,
{
    let bytes: Vec<u8> =
        messages.iter().flat_map(|message| codec::encode(message).unwrap()).collect();
    let mut chunks = Chunks { rest: &bytes, sizes: sizes.iter().cycle() };
    for expected in messages.iter().map(Some).chain([None]) {
        assert_eq!(codec::read_blocking::<T>(&mut chunks).unwrap().as_ref(), expected);
    }
}

fn assert_decodes_or_is_malformed<T: DeserializeOwned>(frame: &[u8]) {
    assert!(matches!(read::<T>(frame), Ok(Some(_)) | Err(CodecError::Malformed(_))));
}

fn read<T: DeserializeOwned>(mut bytes: &[u8]) -> Result<Option<T>, CodecError> {
    codec::read_blocking(&mut bytes)
}

fn framed(body: &[u8]) -> Vec<u8> {
    [&u32::try_from(body.len()).unwrap().to_le_bytes(), body].concat()
}

/// Hands bytes over in pieces of the given sizes.
struct Chunks<'a> {
    rest: &'a [u8],
    sizes: std::iter::Cycle<std::slice::Iter<'a, usize>>,
}

impl io::Read for Chunks<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let size = buffer.len().min(*self.sizes.next().unwrap());
        self.rest.read(&mut buffer[..size])
    }
}

fn chunk_sizes() -> impl Strategy<Value = Vec<usize>> {
    vec(prop_oneof![1..5_usize, 1..600_usize], 1..8)
}

fn text() -> impl Strategy<Value = String> {
    vec(any::<char>(), 0..12).prop_map(String::from_iter)
}

fn json() -> impl Strategy<Value = Json> {
    vec(any::<u8>(), 0..400).prop_map(Json)
}

fn call() -> impl Strategy<Value = Call> {
    let path = "[a-zé]{1,4}(/[a-z]{1,4}){0,2}".prop_map(|text| RelativePath::parse(&text).unwrap());
    (text(), text(), json(), vec(vec(path, 0..3), 0..3), option::of(text())).prop_map(
        |(capability, agent, input, paths, fingerprint)| Call {
            capability,
            agent,
            input,
            bounds: CallConstraints { paths, ..CallConstraints::default() },
            fingerprint,
            last_read: None,
            result_bytes: None,
            wants_picture: false,
            intent: None,
        },
    )
}

fn to_worker() -> impl Strategy<Value = ToWorker> {
    let request =
        prop_oneof![call().prop_map(WorkerRequest::Call), call().prop_map(WorkerRequest::Preview)];
    prop_oneof![
        (any::<u64>(), request).prop_map(|(id, request)| ToWorker::Request { id, request }),
        any::<u64>().prop_map(|id| ToWorker::Cancel { id }),
        Just(ToWorker::Ping),
    ]
}

fn previewed() -> impl Strategy<Value = PreviewOutcome> {
    let fact = (text(), text()).prop_map(|(label, value)| Fact { label, value });
    let maybe = || option::of(text());
    (text(), vec(fact, 0..3), maybe(), maybe(), vec(text(), 0..3), maybe()).prop_map(
        |(summary, facts, diff, text, warnings, fingerprint)| {
            let preview = Preview { summary, facts, diff, text, warnings, ..Preview::default() };
            PreviewOutcome::new(preview, fingerprint)
        },
    )
}

fn from_worker() -> impl Strategy<Value = FromWorker> {
    let attempt = (text(), any::<bool>(), text())
        .prop_map(|(name, blocked, detail)| ProbeAttempt { name, blocked, detail });
    let answer = prop_oneof![
        (json(), option::of(json())).prop_map(|(value, audit)| WorkerResponse::Output(
            CallOutput { value, audit, receipt: None, seen: Default::default() }
        )),
        previewed().prop_map(Box::new).prop_map(WorkerResponse::Preview),
        vec(attempt, 0..4).prop_map(WorkerResponse::Probed),
        text().prop_map(|message| WorkerResponse::Failed(Failure::new(Reason::NotFound, message))),
        Just(WorkerResponse::Stale),
    ];
    prop_oneof![
        1 => text().prop_map(|name| FromWorker::Ready(Confinement::Enforced(name))),
        1 => text().prop_map(|cause| FromWorker::Refused { cause }),
        5 => (any::<u64>(), answer).prop_map(|(id, answer)| FromWorker::Reply { id, answer }),
        1 => Just(FromWorker::Pong(Default::default())),
    ]
}
