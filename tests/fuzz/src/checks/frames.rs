//! Whatever decodes as a frame survives being sent on.

use std::fmt::Debug;

use plexus_protocol::{
    codec::{encode, read_blocking},
    frame::{FromWorker, ToWorker, WorkerStart},
    launch::{FromLauncher, ToLauncher},
};
use serde::{Serialize, de::DeserializeOwned};

use crate::native_frames;

pub fn check(body: &[u8]) {
    let frame = [&u32::try_from(body.len()).unwrap().to_le_bytes(), body].concat();
    survives::<FromWorker>(&frame);
    survives::<ToWorker>(&frame);
    survives::<WorkerStart>(&frame);
    survives::<ToLauncher>(&frame);
    survives::<FromLauncher>(&frame);
    // Here the length is the fuzzer's too.
    survives::<FromWorker>(body);
    let _ = native_frames::read(&mut &*body);
}

fn survives<T: Serialize + DeserializeOwned + PartialEq + Debug>(mut frame: &[u8]) {
    if let Ok(Some(message)) = read_blocking::<T>(&mut frame) {
        let again = encode(&message).unwrap();
        assert_eq!(read_blocking(&mut again.as_slice()).unwrap(), Some(message));
    }
}
