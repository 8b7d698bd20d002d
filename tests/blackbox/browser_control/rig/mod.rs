//! A gateway, a real Chromium in one of the three modes, and web sites on loopback.
//!
//! `a.test` and `b.test` are allowed. Every other name under `.test` resolves but is off the list.

pub mod chrome;
pub mod outline;
pub mod site;
pub mod turn;

use std::{cell::Cell, fs::File, path::PathBuf};

pub use self::site::Request;
use self::{
    chrome::{Access, OwnersChrome, PROFILE},
    site::{HTML, Site},
    turn::Turn,
};
use crate::support::{
    Agent, Gateway, Place, Process, Setup, Value, ValueExt, command::Job, json, wait_for,
    wait_until,
};

pub const SOURCE: &str = "browser-control";
pub const CAPABILITIES: [&str; 17] = [
    "browser-control.tabs.list",
    "browser-control.frames.list",
    "browser-control.page.read",
    "browser-control.page.elements",
    "browser-control.page.screenshot",
    "browser-control.page.scroll",
    "browser-control.page.wait",
    "browser-control.page.navigate",
    "browser-control.page.click",
    "browser-control.page.type",
    "browser-control.page.press",
    "browser-control.page.upload",
    "browser-control.page.evaluate",
    "browser-control.page.cdp",
    "browser-control.page.snapshot",
    "browser-control.page.fill",
    "browser-control.page.hover",
];

/// Those that let a result quote the page.
const READS: [&str; 2] = ["page.snapshot", "page.elements"];

/// Runs `go.js` again and again.
const WAITING_PAGE: &str = "<script>
  function look() {
    const script = document.createElement('script');
    script.src = `go.js?${Date.now()}`;
    script.onload = script.onerror = () => window.leaving || setTimeout(look, 50);
    document.head.append(script);
  }
  look();
</script>";

/// Makes each function a module with one test for each mode.
macro_rules! in_each_mode {
    ($($(#[$attribute:meta])* fn $name:ident($rig:ident) $body:block)*) => {$(
        $(#[$attribute])*
        fn $name($rig: &mut $crate::browser_control::rig::Rig) $body

        mod $name {
            use $crate::browser_control::rig::{Mode, Rig};

            #[test]
            fn launch() {
                super::$name(&mut Rig::start(Mode::Launch));
            }

            #[test]
            fn attach() {
                super::$name(&mut Rig::start(Mode::Attach));
            }

            #[test]
            fn extension() {
                super::$name(&mut Rig::start(Mode::Extension));
            }
        }
    )*};
}
pub(super) use in_each_mode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Launch,
    Attach,
    Extension,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Launch => "launch",
            Self::Attach => "attach",
            Self::Extension => "extension",
        }
    }
}

pub struct Rig {
    pub mode: Mode,
    /// Holds every capability as a standing grant.
    pub agent: Agent,
    owners_chrome: Option<OwnersChrome>,
    pub gateway: Gateway,
    site: Site,
    access: Access,
    pages: Cell<u32>,
    _turn: Turn,
}

impl Rig {
    /// Outside `launch` mode the owner has one tab open, on `a.test/owner`.
    pub fn start(mode: Mode) -> Self {
        let (turn, site, place) = (Turn::take(), Site::start(), Place::new());
        site.respond("/owner", "200 OK", &[HTML], "<title>Owner</title><p>The owner's tab</p>");
        let mut setup = Setup::default()
            .variable("PLEXUS_BROWSER_CONTROL_MODE", mode.name())
            .variable("PLEXUS_BROWSER_CONTROL_ORIGINS", "http://a.test,http://b.test")
            .variable("PLEXUS_BROWSER_CONTROL_BINARY", chrome::write_wrapper(&place));
        let mut access = Access::default();
        let mut owners_chrome = None;
        if mode == Mode::Attach {
            access.port = Some(0);
            let mut chrome = open_owners_tab(&place, &site, &access, || ());
            let port = chrome.debugging_port();
            setup = setup.variable("PLEXUS_BROWSER_CONTROL_ATTACH_PORT", port.to_string());
            // The gateway knows this port alone, so a later Chrome must take it too.
            access.port = Some(port);
            owners_chrome = Some(chrome);
        }
        let workspace = place.path("workspace");
        let gateway = setup.start_in(place, &["--workspace", workspace.to_str().unwrap()]);
        if mode == Mode::Extension {
            access.extension = Some(install_host(&gateway.place));
        }
        let agent = gateway.trusted_agent("driver", &CAPABILITIES);
        let pages = Cell::new(0);
        let mut rig =
            Self { mode, agent, owners_chrome, gateway, site, access, pages, _turn: turn };
        if mode == Mode::Extension {
            rig.start_chrome();
        }
        rig
    }

    pub fn url(&self, host: &str, path: &str) -> String {
        format!("http://{host}:{}{path}", self.site.port)
    }

    /// For every host. `{port}` stands for the site's port.
    pub fn serve(&self, path: &str, html: &str) {
        self.respond(path, "200 OK", &[HTML], html);
    }

    pub fn redirect(&self, path: &str, to: &str) {
        self.respond(path, "302 Found", &[&format!("Location: {to}")], "");
    }

    pub fn respond(&self, path: &str, status: &str, headers: &[&str], body: &str) {
        self.site.respond(path, status, headers, body);
    }

    pub fn requests(&self) -> Vec<Request> {
        self.site.requests()
    }

    /// The body of the first form that was sent to this path.
    pub fn posted(&self, path: &str) -> String {
        wait_for("the form to arrive", || {
            let mut requests = self.requests().into_iter();
            requests.find(|each| each.method == "POST" && each.path == path).map(|each| each.body)
        })
    }

    /// Replaces the agent by one that must ask for every action but these. It has one of
    /// [`READS`] only if that is named.
    pub fn ask_first(&mut self, standing: &[&str]) {
        let standing = Vec::from_iter(standing.iter().map(|name| format!("{SOURCE}.{name}")));
        let is_offered = |id: &&str| {
            !READS.iter().any(|read| id.ends_with(read)) || standing.iter().any(|it| it == id)
        };
        let offered = Vec::from_iter(CAPABILITIES.into_iter().filter(is_offered));
        let request = json!({ "agentId": "a", "capabilities": offered, "standing": standing });
        self.agent = self.gateway.agent_from(request);
    }

    /// The preview on the card that the call gets, and the card's id.
    #[track_caller]
    pub fn card(&self, name: &str, input: &Value) -> (Value, String) {
        let pending = self.agent.invoke(&format!("{SOURCE}.{name}"), input.clone()).pending();
        (self.gateway.owner().previewed(&pending)["preview"].take(), pending)
    }

    /// Navigates to a fresh page on `a.test`.
    #[track_caller]
    pub fn open(&self, html: &str) -> Value {
        let path = format!("/page-{}", self.pages.replace(self.pages.get() + 1));
        self.serve(&path, html);
        self.ok("page.navigate", json!({ "url": self.url("a.test", &path) }))
    }

    #[track_caller]
    pub fn ok(&self, name: &str, input: Value) -> Value {
        self.agent.invoke(&format!("{SOURCE}.{name}"), input).output()
    }

    /// The reason, or else the code, and the message.
    #[track_caller]
    pub fn fails(&self, name: &str, input: Value) -> (String, String) {
        let reply = self.agent.invoke(&format!("{SOURCE}.{name}"), input.clone());
        let error = &reply.body["error"];
        assert!(error.is_object(), "{name} {input} succeeded: {}", reply.text);
        let reason = error["detail"]["reason"].as_str().unwrap_or_else(|| error["code"].text());
        (reason.to_owned(), error["message"].text().to_owned())
    }

    #[track_caller]
    pub fn eval(&self, expression: &str) -> Value {
        self.ok("page.evaluate", json!({ "expression": expression }))["value"].take()
    }

    /// The first listing with this frame. One whose process is slow to answer is left out of a listing.
    pub fn frames_with(&self, url_end: &str) -> Value {
        wait_for("the frame to be listed", || {
            let frames = self.ok("frames.list", json!({}))["frames"].take();
            frames.column("url").iter().any(|url| url.ends_with(url_end)).then_some(frames)
        })
    }

    #[track_caller]
    pub fn set(&self, settings: Value) {
        self.gateway.owner().put(&format!("/source-settings/{SOURCE}"), settings).ok();
    }

    /// For `a.test`. It replaces the worker, so call it before anything is opened.
    pub fn store_password(&self, name: &str, password: &str) {
        let file = File::open(self.gateway.place.write("password", password)).unwrap();
        let add = ["browser", "password", "add", name, &self.url("a.test", "")];
        Job::start(self.gateway.place.plexus(&add).stdin(file)).end().ok();
    }

    /// Not yet the owner's `uploadDir`.
    pub fn upload_folder(&self) -> PathBuf {
        self.gateway.place.folder("uploads")
    }

    pub fn chrome_processes(&self) -> Vec<Process> {
        chrome::processes(self.gateway.place.root())
    }

    pub fn kill_chrome(&mut self) {
        self.owners_chrome = None;
        chrome::kill_all(self.gateway.place.root());
    }

    /// Starts the owner's Chrome after [`Self::kill_chrome`]. In `launch` mode that is our job.
    pub fn start_chrome(&mut self) {
        if self.mode == Mode::Launch {
            return;
        }
        assert!(self.owners_chrome.is_none(), "the owner's Chrome still runs");
        let place = &self.gateway.place;
        let chrome = open_owners_tab(place, &self.site, &self.access, || match self.access.port {
            Some(port) => chrome::announce(place, port),
            None => wait_until("the extension to connect", || {
                self.gateway.owner().health(SOURCE)["detail"] == "The extension is connected."
            }),
        });
        self.owners_chrome = Some(chrome);
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.kill_chrome();
    }
}

/// Chromium can lose a page that loads while it installs an extension with network rules. So the
/// tab waits on a local page until `until_ready` has returned.
fn open_owners_tab(
    place: &Place,
    site: &Site,
    access: &Access,
    until_ready: impl FnOnce(),
) -> OwnersChrome {
    let visits = || site.requests().iter().filter(|request| request.path == "/owner").count();
    let before = visits();
    place.write("start/go.js", "");
    let start = place.write("start/page.html", WAITING_PAGE);
    let mut chrome = OwnersChrome::start(place, access, &format!("file://{}", start.display()));
    until_ready();
    let go = format!("location.replace('http://a.test:{}/owner'); leaving = true", site.port);
    place.write("start/go.js", go);
    wait_until("the owner's tab to open", || {
        chrome.assert_running();
        visits() > before
    });
    chrome
}

/// Returns the folder of the unpacked extension.
fn install_host(place: &Place) -> PathBuf {
    let mut command = place.plexus(&["browser", "install-host", "--json", "--user-data-dir"]);
    let output = command.arg(place.folder(PROFILE)).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    serde_json::from_slice::<Value>(&output.stdout).unwrap()["extensionDir"].text().into()
}
