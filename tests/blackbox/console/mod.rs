//! The gateway's side of the console. The page itself is tested in `tests/console/`.

mod activity;
mod calls;
mod desktop;
mod files;
mod sign_in;

use crate::support::*;

fn redeem(gateway: &Gateway, url: &str) -> Reply {
    let code = url.strip_prefix(&format!("http://localhost:{}/admin#code=", gateway.port)).unwrap();
    gateway.anonymous().post("/admin/api/console/session", json!({ "code": code }))
}
