//! The printed table: a figure, its baseline, their ratio and the verdict.

use std::{fmt, fs, thread, time::Duration};

use crate::Result;

const MIB: f64 = 1_048_576.0;

#[derive(Clone, Copy)]
pub enum Figure {
    Time(Duration),
    PerSecond(f64),
    Bytes(u64),
    Count(u64),
    Percent(f64),
    /// From 0 to 1.
    Score(f64),
}

/// A bound on the figure divided by its baseline.
#[derive(Clone, Copy)]
pub enum Goal {
    Above(f64),
    AtLeast(f64),
    AtMost(f64),
    /// The baseline divided by the figure is at least this.
    Faster(f64),
}

pub fn machine() -> Result {
    let processors = fs::read_to_string("/proc/cpuinfo")?;
    let model = processors.lines().find_map(|line| line.strip_prefix("model name"));
    let model = model.unwrap_or("unnamed processor").trim_start_matches([' ', '\t', ':']);
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease")?;
    let load = fs::read_to_string("/proc/loadavg")?;
    let load = load.split(' ').next().unwrap_or_default();
    let cores = thread::available_parallelism()?;
    println!("{model}, {cores} cores, Linux {}, load {load}\n", kernel.trim());
    line("", ["figure", "baseline", "ratio"], "goal");
    Ok(())
}

pub fn heading(part: &str) {
    println!("\n{part}");
}

pub fn note(work: &str, figure: Figure) {
    line(work, [&figure.to_string(), "", ""], "");
}

pub fn within(work: &str, figure: Figure, most: Figure) {
    let goal = format!("at most {most}: {}", verdict(figure.value() <= most.value()));
    line(work, [&figure.to_string(), "", ""], &goal);
}

pub fn beside(work: &str, figure: Figure, baseline: Figure, goal: Goal) {
    let ratio = figure.value() / baseline.value();
    let (ratio, words, is_met) = match goal {
        Goal::Above(bound) => (ratio, format!("above {bound:.2}"), ratio > bound),
        Goal::AtLeast(least) => (ratio, format!("at least {least:.2}"), ratio >= least),
        Goal::AtMost(most) => (ratio, format!("at most {most:.2}"), ratio <= most),
        Goal::Faster(times) => {
            (ratio.recip(), format!("{times} times faster"), ratio.recip() >= times)
        }
    };
    let columns = [figure.to_string(), baseline.to_string(), format!("{ratio:.2}")];
    line(work, columns.each_ref().map(String::as_str), &format!("{words}: {}", verdict(is_met)));
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}

fn line(work: &str, [figure, baseline, ratio]: [&str; 3], goal: &str) {
    let text = format!("  {work:<52}{figure:>12}{baseline:>12}{ratio:>7}  {goal}");
    println!("{}", text.trim_end());
}

impl Figure {
    fn value(self) -> f64 {
        match self {
            Self::Time(time) => time.as_secs_f64(),
            Self::PerSecond(number) | Self::Percent(number) | Self::Score(number) => number,
            Self::Bytes(number) | Self::Count(number) => number as f64,
        }
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.value();
        match self {
            Self::Time(_) if value < 0.001 => write!(f, "{:.0} µs", value * 1e6),
            Self::Time(_) if value < 0.1 => write!(f, "{:.1} ms", value * 1e3),
            Self::Time(_) => write!(f, "{:.0} ms", value * 1e3),
            Self::PerSecond(_) => write!(f, "{value:.0}/s"),
            Self::Bytes(_) => write!(f, "{:.1} MiB", value / MIB),
            Self::Count(count) => write!(f, "{count}"),
            Self::Score(_) => write!(f, "{value:.3}"),
            Self::Percent(_) => write!(f, "{value:.3}%"),
        }
    }
}
