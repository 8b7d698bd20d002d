//! Taking times, and summing them up.

use std::time::{Duration, Instant};

use crate::Result;

pub fn timed(work: impl FnOnce() -> Result) -> Result<Duration> {
    let began = Instant::now();
    work()?;
    Ok(began.elapsed())
}

/// The median of what `sample` returns.
pub fn typical(times: usize, mut sample: impl FnMut() -> Result<Duration>) -> Result<Duration> {
    Ok(median((0..times).map(|_| sample()).collect::<Result<Vec<_>>>()?))
}

pub fn median<T: PartialOrd + Copy>(samples: impl IntoIterator<Item = T>) -> T {
    percentile(samples, 50)
}

pub fn percentile<T: PartialOrd + Copy>(samples: impl IntoIterator<Item = T>, percent: usize) -> T {
    let mut samples: Vec<_> = samples.into_iter().collect();
    samples.sort_unstable_by(|a, b| a.partial_cmp(b).expect("samples are numbers"));
    samples[(samples.len() - 1) * percent / 100]
}
