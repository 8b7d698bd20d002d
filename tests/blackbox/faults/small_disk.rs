//! A real file system that a test can fill: a tmpfs in a mount namespace of the test's own.

use std::{
    env,
    fs::{self, File},
    io::{ErrorKind, Write},
    os::unix::fs::symlink,
    path::PathBuf,
    process::Command,
};

use crate::support::{Place, namespace::rerun};

const MOUNT_POINT: &str = "PLEXUS_TEST_SMALL_DISK";
const BYTES: usize = 8 << 20;

pub struct SmallDisk(PathBuf);

impl SmallDisk {
    /// Runs the calling test again under bubblewrap, and only there calls `test`.
    pub fn with(test: impl FnOnce(&Self)) {
        let mount_point = tempfile::tempdir().unwrap();
        let mut bwrap = Command::new("bwrap");
        bwrap.args(["--die-with-parent", "--dev-bind", "/", "/"]);
        bwrap.args(["--size", &BYTES.to_string(), "--tmpfs"]).arg(mount_point.path());
        if !rerun(bwrap.env(MOUNT_POINT, mount_point.path())) {
            test(&Self(env::var_os(MOUNT_POINT).unwrap().into()));
        }
    }

    /// A place whose folder `name` lies on this disk.
    pub fn place_with(&self, name: &str) -> Place {
        let place = Place::new();
        let _ = fs::remove_dir(place.path(name));
        fs::create_dir(self.0.join(name)).unwrap();
        symlink(self.0.join(name), place.path(name)).unwrap();
        place
    }

    /// Takes all the room that there is, as another program would.
    pub fn fill(&self) {
        let file = File::options().create(true).append(true).open(self.0.join("filling"));
        let fault = file.unwrap().write_all(&vec![1; BYTES + 1]).unwrap_err();
        assert_eq!(fault.kind(), ErrorKind::StorageFull);
    }

    pub fn make_room(&self) {
        fs::remove_file(self.0.join("filling")).unwrap();
    }
}
