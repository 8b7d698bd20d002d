//! When to start something again after it has crashed.

use std::time::Duration;

/// A crash after this long a run begins a new streak.
const STABLE_AFTER: Duration = Duration::from_secs(10);
const FIRST_DELAY: Duration = Duration::from_millis(200);
/// This many crashes in a streak are a crash loop.
const CRASH_LOOP: u32 = 5;
pub const SLOW_RETRY: Duration = Duration::from_secs(30);

#[derive(Debug, Default)]
pub struct Backoff {
    streak: u32,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Retry {
    Now,
    After(Duration),
    CrashLoop,
}

impl Backoff {
    pub fn after_crash(&mut self, ran_for: Duration) -> Retry {
        self.streak = if ran_for >= STABLE_AFTER { 1 } else { self.streak.saturating_add(1) };
        match self.streak {
            1 => Retry::Now,
            streak if streak < CRASH_LOOP => Retry::After(FIRST_DELAY * (1 << (streak - 2))),
            _ => Retry::CrashLoop,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quick_crashes_back_off_into_a_crash_loop_and_a_long_run_forgives_them() {
        let mut backoff = Backoff::default();
        let retries: Vec<_> = (0..6).map(|_| backoff.after_crash(Duration::ZERO)).collect();
        let after = |ms| Retry::After(Duration::from_millis(ms));
        assert_eq!(
            retries,
            [Retry::Now, after(200), after(400), after(800), Retry::CrashLoop, Retry::CrashLoop]
        );
        assert_eq!(backoff.after_crash(STABLE_AFTER), Retry::Now);
    }
}
