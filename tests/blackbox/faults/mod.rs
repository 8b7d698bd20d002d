//! Faults of the machine under the gateway: its disks, its files, its memory and its clock.

#[cfg(target_os = "linux")]
mod clock;
mod damage;
mod floods;
#[cfg(target_os = "linux")]
mod full_disk;
mod promises;
mod sample_state;
#[cfg(target_os = "linux")]
mod small_disk;
mod workers;
